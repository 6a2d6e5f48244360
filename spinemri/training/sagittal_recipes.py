"""The stages of the text-guided method: as shipped, as a site fine-tunes them, and with the paper's settings."""

from dataclasses import replace

from spinemri.training.cyclegan import CycleGanRecipe
from spinemri.training.loop import Schedule
from spinemri.training.masked_pretraining import EncoderRecipe
from spinemri.training.recipe import Recipe
from spinemri.training.segmenter_recipe import SHIPPED, SegmenterRecipe
from spinemri.training.text_adaptation import TextRecipe

DONOR = "convnext_pico.d1_in1k"
ARCHITECTURE = {
    "kind": "text-guided",
    "encoder": "convnextv2_pico",
    "decoder_widths": [128, 96, 48, 32],
    "text_width": 768,
    "grading": True,
    "edges": True,
    "drop_path": 0.1,
}
_OUTLINED = {"sudirman-sagittal": 0.32, "spider-space": 0.25, "chu": 0.11, "myosegmentum": 0.07, "ribeirao": 0.01}
_OUTLINED |= {"spider-published": 0.4, "site": 0.4}
_NO_SPINE = {"sudirman-axial": 0.015, "sct-cord": 0.015}
_ALL = _OUTLINED | _NO_SPINE | {"tianchi": 0.11, "spider-slices": 0.1}
_GRADED = _ALL | {"sudirman-sagittal": 0.26, "spider-space": 0.16, "tianchi": 0.3, "spider-slices": 0.14}

LABELLER = SegmenterRecipe(
    ARCHITECTURE, DONOR, _OUTLINED | _NO_SPINE | {"tianchi": 0.11}, Schedule(2600, 32, 1.5e-3, weight_decay=0.05)
)
BASE = replace(
    LABELLER,
    shares=_ALL,
    schedule=Schedule(5000, 64, 1.5e-3, weight_decay=0.05, seed=1),
    stages=("labeller", "text", "encoder"),
)
FINDINGS = replace(
    BASE,
    shares=_GRADED,
    schedule=Schedule(300, 32, 3e-4, weight_decay=0.05, warmup=0.1, seed=2),
    stages=(*BASE.stages, "sagittal-base"),
    start="sagittal-base",
    folds=4,
)
SECOND_READER = SegmenterRecipe(
    {"kind": "text-guided", "encoder": "mobilenetv4_conv_small", "decoder_widths": [160, 80, 40, 16], "text_width": 0},
    "mobilenetv4_conv_small.e2400_r224_in1k",
    _OUTLINED | {"tianchi": 0.16},
    Schedule(11_000, 10, 2e-3, weight_decay=0.05, seed=3),
    stages=("labeller",),
    worn=0.45,
    windows={(256, 128): 0.45, (320, 128): 0.17, (160, 128): 0.33, (384, 160): 0.05},
)
_SITE = Schedule(600, 8, 1e-4, weight_decay=0.05, warmup=0.1)
_TEXT = TextRecipe(Schedule(1000, 32, 5e-5, weight_decay=0.01, warmup=0.11, betas=(0.9, 0.999)))
_CYCLEGAN = CycleGanRecipe(_OUTLINED, 16, 4, Schedule(1500, 8, 4e-4, weight_decay=0, betas=(0.5, 0.999)))
_ENCODER = EncoderRecipe(ARCHITECTURE, DONOR, _ALL, Schedule(1500, 32, 6e-4, weight_decay=1e-3, warmup=0.13))
_PAPER = replace(
    LABELLER,
    schedule=Schedule(200_000, 4, 1e-4, weight_decay=0, betas=(0.5, 0.999)),
    stages=("cyclegan-paper",),
    windows={(256, 256): 1.0},
)

SAGITTAL_RECIPES: dict[str, Recipe] = {
    "labeller": LABELLER,
    "text": _TEXT,
    "cyclegan": _CYCLEGAN,
    "encoder": _ENCODER,
    "sagittal-base": BASE,
    "sagittal": FINDINGS,
    "second-reader": SECOND_READER,
    "second-reader-site": replace(SECOND_READER, schedule=_SITE, stages=(), start=SHIPPED),
    "sagittal-site": replace(FINDINGS, schedule=_SITE, stages=("second-reader-site",), start=SHIPPED),
    # The paper counts epochs. These are as many steps on sets of its sizes.
    "labeller-paper": _PAPER,
    "text-paper": replace(_TEXT, schedule=replace(_TEXT.schedule, steps=5000)),
    "cyclegan-paper": CycleGanRecipe(_OUTLINED, 64, 9, Schedule(400_000, 1, 2e-4, weight_decay=0, betas=(0.5, 0.999))),
    "encoder-paper": replace(
        _ENCODER,
        schedule=Schedule(300_000, 32, 3e-4, weight_decay=1e-3, warmup=0.13, betas=(0.9, 0.998)),
        stages=("labeller-paper",),
    ),
    "sagittal-paper": replace(
        _PAPER,
        shares=_GRADED,
        schedule=replace(_PAPER.schedule, steps=40_000),
        stages=("labeller-paper", "text-paper", "encoder-paper"),
        folds=4,
        frozen_encoder=True,
    ),
}
