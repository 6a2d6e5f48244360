"""The columns of each table, and how a cell is written."""

from spinemri.results.result import Cell, Column

_LEVEL, _REVIEW = Column("level", "Level"), Column("review", "Needs review because")

FINDING_COLUMNS = (
    _LEVEL,
    Column("finding", "Suggested finding"),
    Column("probability", "Probability", float, decimals=3),
    Column("present", "Present", bool),
    _REVIEW,
    Column("decision", "Confirmed or dismissed"),
)
CANAL_COLUMNS = (
    _LEVEL,
    Column("sac_area_mm2", "Thecal sac area", float, "mm2"),
    Column("sac_ap_mm", "Thecal sac AP diameter", float, "mm"),
    Column("ap_diameter_mm", "AP diameter, bone to disc, with epidural fat", float, "mm"),
    Column("left_foramen_mm", "Left foraminal gap, axial", float, "mm"),
    Column("right_foramen_mm", "Right foraminal gap, axial", float, "mm"),
    Column("herniation_ratio", "Herniation ratio", float, decimals=3),
    Column("herniation", "Herniation grade"),
    _REVIEW,
    Column("below_limits", "Below published limits"),
    Column("sac_transverse_mm", "Thecal sac transverse diameter", float, "mm"),
    Column("herniation_size_mm", "Herniation size", float, "mm"),
    Column("herniation_side", "Herniation side"),
    Column("herniation_zone", "Herniation zone"),
    Column("left_recess_mm", "Left lateral recess depth", float, "mm"),
    Column("right_recess_mm", "Right lateral recess depth", float, "mm"),
    Column("second_area_mm2", "Thecal sac area, second opinion", float, "mm2"),
    Column("expected_area_mm2", "Expected sac area", float, "mm2"),
    Column("area_reduction_percent", "Sac area reduction", float, "%"),
    Column("area_percentile", "Sac area percentile", float),
    Column("measured_on", "Measured on"),
    Column("series", "Series"),
    Column("contrast", "Contrast"),
    Column("slice_offset_mm", "Slice distance from disc mid-height", float, "mm"),
    Column("slice_tilt_degrees", "Slice tilt against the disc", float, "deg"),
    Column("untilted_area_mm2", "Thecal sac area in the disc's plane", float, "mm2"),
)
SAC_COLUMNS = (
    Column("series", "Series"),
    Column("slice", "Slice, from the head", float, decimals=0),
    _LEVEL,
    Column("sac_area_mm2", "Thecal sac area, second opinion", float, "mm2"),
    _REVIEW,
    *(Column(f"{axis}_mm", f"Sac centre {axis}, LPS", float, "mm") for axis in "xyz"),
)
_DISC_SIZES = (
    Column("front_height_mm", "Front height", float, "mm"),
    Column("middle_height_mm", "Middle height", float, "mm"),
    Column("back_height_mm", "Back height", float, "mm"),
    Column("ap_length_mm", "AP length", float, "mm"),
    Column("area_mm2", "Area", float, "mm2"),
    Column("relative_signal", "Signal relative to CSF", float, decimals=3),
    Column("heterogeneity", "Signal heterogeneity", float, decimals=3),
)
DISC_COLUMNS = (
    _LEVEL,
    *_DISC_SIZES,
    Column("height_ratio", "Height as a ratio to L1-L2", float, decimals=2),
    Column("area_ratio", "Area as a ratio to L1-L2", float, decimals=2),
    Column("signal_ratio", "Signal as a ratio to L1-L2", float, decimals=2),
    Column("slip_mm", "Forward slip of the body above", float, "mm"),
    Column("body_height_loss_percent", "Height loss of the body above", float, "%", decimals=0),
    Column("lordosis_degrees", "Lordosis, L1 to S1", float, "deg", decimals=0),
    _REVIEW,
    Column("outlined_by", "Outlined by"),
    Column("pfirrmann", "Suggested Pfirrmann grade", float, decimals=0),
)

_SIZES = (("area_mm2", "area", "mm2"), ("ap_mm", "AP diameter", "mm"), ("transverse_mm", "transverse diameter", "mm"))
_CORD_SIZES = [(f"{part}_{key}", f"{part} {title}", unit) for part in ("cord", "canal") for key, title, unit in _SIZES]
CORD_COLUMNS = (
    Column("slice", "Slice, from the head", float, decimals=0),
    _LEVEL,
    Column("distance_mm", "Distance along the centreline", float, "mm", decimals=0),
    *(Column(key, title[0].upper() + title[1:], float, unit) for key, title, unit in _CORD_SIZES),
    _REVIEW,
    *(Column(f"level_{key}", f"Level's mean {title}", float, unit) for key, title, unit in _CORD_SIZES),
    *(
        Column(f"level_cord_{key.rsplit('_', 1)[0]}_z", f"Level's cord {title}, z-score", float)
        for key, title, _ in _SIZES
    ),
    Column("tilt_degrees", "Centreline tilt against the slice", float, "deg"),
    *(Column(f"{axis}_mm", f"Centreline {axis}, LPS", float, "mm") for axis in "xyz"),
)

# Wherever these are shown, so is what they mean.
CANAL_CAVEATS = (
    "Canal AP runs from bone to disc, with epidural fat. A foramen is the axial gap, not a grade of stenosis.",
    "The herniation grade is the disc margin's shape alone: most discs that radiologists call normal grade minor.",
)


def finding_title(finding: Cell) -> str:
    return {"degeneration": "vertebral degeneration", "schmorl": "Schmorl's node"}.get(str(finding), str(finding))


def joined(*reasons: Cell) -> str:
    return "; ".join(map(str, filter(None, reasons)))


def cell_text(cell: Cell, column: Column) -> str:
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return str(cell).lower()
    return f"{cell:.{column.decimals}f}" if column.kind is float else str(cell)
