"""The names that users, files and networks share."""

from itertools import pairwise

VERTEBRAE = ("T9", "T10", "T11", "T12", "L1", "L2", "L3", "L4", "L5", "S1")
DISCS = tuple(f"{upper}-{lower}" for upper, lower in pairwise(VERTEBRAE))
# Head to foot, bodies and discs in turn. In a label map, a level's value is its place here, counted from 1.
LEVELS = (*(name for pair in zip(VERTEBRAE, DISCS, strict=False) for name in pair), "S1")
LUMBAR_DISCS = DISCS[-5:]
CANAL = "Spinal canal"
SPINE_LABELS = {name: value for value, name in enumerate((*LEVELS, CANAL), start=1)}

VERTEBRA_FINDINGS = ("degeneration",)
DISC_FINDINGS = ("bulge", "protrusion", "extrusion", "schmorl")
FINDINGS = VERTEBRA_FINDINGS + DISC_FINDINGS

# Axial regions. AAP is the area between the anterior and posterior elements, outside the sac.
DISC, POSTERIOR_ELEMENT, SAC, AAP = 1, 2, 3, 4
AXIAL_LABELS = {"Disc": DISC, "Posterior element": POSTERIOR_ELEMENT, "Thecal sac": SAC, "AAP": AAP}

CORD, CSF = 1, 2
CORD_LABELS = {"Spinal cord": CORD, "CSF": CSF}


def findings_of(level: str) -> tuple[str, ...]:
    return DISC_FINDINGS if level in DISCS else VERTEBRA_FINDINGS
