"""The sagittal network's output channels, and the text prompt that asks for each."""

from spinemri.anatomy import DISCS, FINDINGS, LEVELS

PIXEL_MM = 1.0
OUTPUT_STRIDE = 2

_FINDING_PROMPTS = {
    "degeneration": "The vertebra presents with vertebral degeneration",
    "bulge": "The intervertebral disc presents with disc bulge",
    "protrusion": "The intervertebral disc presents with disc protrusion",
    "extrusion": "The intervertebral disc presents with disc extrusion",
    "schmorl": "The intervertebral disc presents with a Schmorl's node",
}
_STRUCTURES = (
    "a vertebral body",
    "an intervertebral disc",
    "the spinal canal",
    *(f"the {level} {'intervertebral disc' if level in DISCS else 'vertebra'}" for level in LEVELS),
)
PROMPTS = (
    *(f"This is a lumbar MRI slice showing {structure}" for structure in _STRUCTURES),
    *(_FINDING_PROMPTS[finding] for finding in FINDINGS),
)

# The tissue channels give the outlines, whatever the level; the level channels vote on the names.
BODY_CHANNEL, DISC_CHANNEL, CANAL_CHANNEL = range(3)
TISSUE_CHANNELS = slice(0, 3)
LEVEL_CHANNELS = slice(3, len(_STRUCTURES))
FINDING_CHANNELS = slice(len(_STRUCTURES), len(PROMPTS))

# What the grading head learns of each disc: SPIDER's gradings, Sudirman's boxes, and what the reports say.
GRADES = (
    *("pfirrmann", "modic", "endplate defect", "herniation", "narrowing", "bulging"),
    *("boxed bulge", "boxed degeneration", "boxed stenosis", "reported bulge", "reported herniation"),
)
SCORES = (*FINDINGS, *GRADES)  # Each is the mean of its map over one body or disc.
SCORE_CHANNELS = slice(len(_STRUCTURES), len(_STRUCTURES) + len(SCORES))
# For each tissue, a correction to each full-resolution pixel. A network may end before these, or before the grades.
EDGE_CHANNELS = slice(SCORE_CHANNELS.stop, SCORE_CHANNELS.stop + 3 * OUTPUT_STRIDE**2)
