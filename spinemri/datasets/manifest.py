"""A data folder's `manifest.csv`: its scans, split by patient."""

import csv
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from spinemri.anatomy import SPINE_LABELS
from spinemri.errors import InputError
from spinemri.geometry import Grid, Plane, Volume
from spinemri.results.slicer_files import read_segmentation
from spinemri.study.volume_file import read_volume

VALIDATION_ONE_IN = 8
PICTURE_THICKNESS_MM = 4.0
MANIFEST, PUBLISHED = "manifest.csv", "sudirman-published"
SPIDER, SITE = "spider-published", "site"
_COLUMNS = ("dataset", "patient", "split", "plane", "contrast", "image", "mask", "pixel_mm")
_SPIDER_MASKS = "masks/**/*_t[12]*.mha"
_PUBLISHED_MASKS = "05_Final_Ground_Truth_Data/Label_Images/L1_*_D?.png"


def read_rows(path: Path) -> list[dict[str, str]]:
    if not path.is_file():
        raise InputError(f"the data folder has no {path.name}")
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@dataclass(frozen=True)
class Scan:
    dataset: str
    patient: str
    split: str
    plane: Plane
    contrast: str
    image_path: Path
    mask_path: Path | None
    pixel_mm: float | None  # Pictures only: volumes carry their own geometry.
    folder: Path  # Of the data, which may hold tables of grades.
    decisions: tuple[tuple[str, str, bool], ...] = ()  # Level, finding, and whether a user confirmed it.

    def image(self) -> Volume:
        return self._read(self.image_path)

    def mask(self) -> Volume:
        if self.mask_path is None:
            raise InputError(f"{self.image_path.name} has no mask in the manifest")
        if self.mask_path.name.endswith(".seg.nrrd"):  # Its segments are read by name.
            labels, segments = read_segmentation(self.mask_path)
            values = np.zeros(256, np.uint8)
            values[list(segments.values())] = [SPINE_LABELS.get(name, 0) for name in segments]
            return Volume(values[labels.voxels], labels.grid).viewed(self.plane)
        mask = self._read(self.mask_path)
        if self.dataset == PUBLISHED:  # 50 to 200 are the four regions, 250 anything else, and 0 unregistered.
            return Volume(mask.voxels // 50 % 5, mask.grid)
        if self.dataset == SPIDER:  # Vertebrae count from 1 and discs from 201; the canal is 100.
            kinds = np.select([mask.voxels > 200, mask.voxels == 100, mask.voxels > 0], [2, 3, 1])
            return Volume(kinds.astype(np.uint8), mask.grid)
        return mask

    def _read(self, path: Path) -> Volume:
        if self.pixel_mm is None:
            return read_volume(path).viewed(self.plane)
        picture = np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE))[None]
        steps = self.plane.directions * (PICTURE_THICKNESS_MM, self.pixel_mm, self.pixel_mm)
        return Volume(picture, Grid.from_steps(picture.shape, steps))


def read_manifest(folder: Path, split: str) -> list[Scan]:
    """The scans of `train`, `validation` or `test`. Validation is a fixed eighth of the training patients."""
    rows = _rows(folder)
    if rows and (absent := [name for name in _COLUMNS if name not in rows[0]]):
        raise InputError(f"{MANIFEST} has no column {', '.join(absent)}")
    scans = []
    for line, row in enumerate(rows, start=2):
        try:
            files = folder / row["image"], folder / row["mask"] if row["mask"] else None
            described = row["dataset"], row["patient"], split_of(row), Plane(row["plane"]), row["contrast"]
            scans.append(Scan(*described, *files, float(row["pixel_mm"]) if row["pixel_mm"] else None, folder))
        except (ValueError, TypeError, AttributeError):
            raise InputError(f"line {line} of {MANIFEST} is incomplete, or has no valid plane or pixel_mm") from None
    return [scan for scan in scans if scan.split == split]


def has_listing(folder: Path) -> bool:
    return (folder / MANIFEST).exists() or any(any(folder.glob(masks)) for masks in (_PUBLISHED_MASKS, _SPIDER_MASKS))


def _rows(folder: Path) -> list[dict[str, str]]:
    published = [] if (folder / MANIFEST).exists() else [*_published_rows(folder), *_spider_rows(folder)]
    return published or read_rows(folder / MANIFEST)


def _spider_rows(folder: Path) -> Iterator[dict[str, str]]:
    """SPIDER as it is published: `12_t1.mha`, `12_t2.mha` and `12_t2_SPACE.mha` in `images` and in `masks`."""
    images = {path.name: path for path in folder.glob("images/**/*.mha")}
    for mask in sorted(folder.glob(_SPIDER_MASKS)):
        patient, contrast, *_ = mask.stem.split("_")
        if patient.isdecimal() and mask.name in images:
            files = (str(path.relative_to(folder)) for path in (images[mask.name], mask))
            cells = (SPIDER, spider_patient(patient), "train", "sagittal", contrast.upper(), *files, "")
            yield dict(zip(_COLUMNS, cells, strict=True))


def _published_rows(folder: Path) -> Iterator[dict[str, str]]:
    """The Sudirman masks as they are published, each with its T1 and registered T2. They have no test split."""
    for mask in sorted(folder.glob(_PUBLISHED_MASKS)):
        _, patient, disc = mask.stem.split("_")
        for contrast in ("T1", "T2"):
            image = f"04_Intermediary_Ground_Truth_Data/{contrast}_Output/{contrast}_{patient}_{disc}.png"
            if (folder / image).exists():
                files = image, str(mask.relative_to(folder))
                cells = (PUBLISHED, f"sudirman-{patient}", "train", "axial", contrast, *files, "0.6875")
                yield dict(zip(_COLUMNS, cells, strict=True))


def split_of(row: dict[str, str]) -> str:
    held_out = zlib.crc32(row["patient"].encode()) % VALIDATION_ONE_IN == 0
    return "validation" if row["split"] == "train" and held_out else row["split"]


def spider_patient(number: str) -> str:
    return f"spider-{int(number):03}"
