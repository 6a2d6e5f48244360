"""The codes that segments have in DICOM, as a Slicer terminology."""

import json
from pathlib import Path

from pydicom.sr.coding import Code

from spinemri.anatomy import AXIAL_LABELS, CORD_LABELS, SPINE_LABELS
from spinemri.results.colours import colour_of
from spinemri.results.dicom.codes import ANATOMICAL_STRUCTURE, segment_code

CONTEXT = "Segmentation category and type - SpineMRI"
CODED = (*SPINE_LABELS, *AXIAL_LABELS, *CORD_LABELS)
_SCHEMA = "https://raw.githubusercontent.com/qiicr/dcmqi/master/doc/schemas/segment-context-schema.json#"


def terminology_entry(name: str) -> str:
    """For a segment's TerminologyEntry tag."""
    codes = (
        f"{code.scheme_designator}^{code.value}^{code.meaning}" for code in (ANATOMICAL_STRUCTURE, segment_code(name))
    )
    return "~".join([CONTEXT, *codes, "^^", "Anatomic codes - DICOM master list", "^^", "^^"])


def write_terminology(path: Path) -> None:
    def fields(code: Code) -> dict[str, str]:
        return {"CodingSchemeDesignator": code.scheme_designator, "CodeValue": code.value, "CodeMeaning": code.meaning}

    colours = {segment_code(name): colour_of(name) for name in CODED}
    types = [fields(code) | {"recommendedDisplayRGBValue": colour} for code, colour in colours.items()]
    category = {**fields(ANATOMICAL_STRUCTURE), "showAnatomy": False, "Type": types}
    context = {"SegmentationCategoryTypeContextName": CONTEXT, "@schema": _SCHEMA}
    path.write_text(json.dumps({**context, "SegmentationCodes": {"Category": [category]}}), encoding="utf-8")
