"""One steady colour for each segment name, as RGB from 0 to 255."""

from spinemri.anatomy import CANAL, DISCS, VERTEBRAE

_WARM = ((230, 159, 90), (238, 214, 110), (222, 125, 110), (205, 175, 140), (232, 150, 190))
_COOL = ((90, 180, 230), (110, 205, 160), (160, 150, 235))

COLOURS = {
    **{name: _WARM[index % len(_WARM)] for index, name in enumerate(VERTEBRAE)},
    **{name: _COOL[index % len(_COOL)] for index, name in enumerate(DISCS)},
    CANAL: (150, 225, 235),
    "Disc": (110, 205, 160),
    "Posterior element": (230, 159, 90),
    "Thecal sac": (85, 188, 255),
    "Spinal cord": (244, 214, 49),
    "CSF": (85, 188, 255),
    "AAP": (238, 214, 110),
}
_FINDINGS = {
    "degeneration": (200, 120, 60),
    "bulge": (255, 225, 70),
    "protrusion": (255, 140, 40),
    "extrusion": (255, 60, 60),
    "schmorl": (230, 90, 230),
}
_GREY = (170, 170, 170)


def colour_of(name: str) -> tuple[int, int, int]:
    """A finding's region, such as `L4-L5 protrusion`, has its finding's colour. An unknown name is grey."""
    return COLOURS.get(name) or _FINDINGS.get(name.rpartition(" ")[2], _GREY)
