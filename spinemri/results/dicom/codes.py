"""What segments and measurements are called in DICOM. What has no confirmed standard code goes in a private scheme."""

import zlib

from pydicom.sr.coding import Code

from spinemri.anatomy import CANAL, DISCS

PRIVATE_SCHEME = "99SPINEMRI"
ANATOMICAL_STRUCTURE = Code("123037004", "SCT", "Anatomical Structure")
UNITS = {
    "mm": Code("mm", "UCUM", "millimeter"),
    "mm2": Code("mm2", "UCUM", "square millimeter"),
    "deg": Code("deg", "UCUM", "degree"),
    "%": Code("%", "UCUM", "percent"),
    "": Code("1", "UCUM", "no units"),
}
_VERTEBRAE = {
    "T9": "82687006",
    "T10": "7610001",
    "T11": "12989004",
    "T12": "23215003",
    "L1": "66794005",
    "L2": "14293000",
    "L3": "36470004",
    "L4": "11994002",
    "L5": "49668003",
    "S1": "65985001",
}
_SEGMENTS = {
    **{name: Code(value, "SCT", f"{name} vertebra") for name, value in _VERTEBRAE.items()},
    **dict.fromkeys((*DISCS, "Disc"), Code("360499006", "SCT", "Intervertebral disc")),
    CANAL: Code("61853006", "SCT", "Spinal canal"),
    "Spinal cord": Code("2748008", "SCT", "Spinal cord"),
    "CSF": Code("65216001", "SCT", "Cerebrospinal fluid"),
}


def private_code(key: str, meaning: str) -> Code:
    """Many readers fail on a code of over 16 characters."""
    return Code(
        key if len(key) <= 16 else f"{key[:11]}_{zlib.crc32(key.encode()) % 2**16:04x}", PRIVATE_SCHEME, meaning
    )


def segment_code(name: str) -> Code:
    return _SEGMENTS.get(name) or private_code(name.lower().replace(" ", "_"), name)
