"""A data folder's `manifest.csv`: its scans, split by patient."""

import csv
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from spinemri.errors import InputError
from spinemri.geometry import Grid, Plane, Volume
from spinemri.study.volume_file import read_volume

VALIDATION_ONE_IN = 8
PICTURE_THICKNESS_MM = 4.0
MANIFEST, PUBLISHED = "manifest.csv", "sudirman-published"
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

    def image(self) -> Volume:
        return self._read(self.image_path)

    def mask(self) -> Volume:
        if self.mask_path is None:
            raise InputError(f"{self.image_path.name} has no mask in the manifest")
        mask = self._read(self.mask_path)
        # Its grey values are 50 to 200 for the four regions, 250 for anything else, and 0 where unregistered.
        return Volume(mask.voxels // 50 % 5, mask.grid) if self.dataset == PUBLISHED else mask

    def _read(self, path: Path) -> Volume:
        if self.pixel_mm is None:
            return read_volume(path).viewed(self.plane)
        picture = np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE))[None]
        steps = self.plane.directions * (PICTURE_THICKNESS_MM, self.pixel_mm, self.pixel_mm)
        return Volume(picture, Grid.from_steps(picture.shape, steps))


def read_manifest(folder: Path, split: str) -> list[Scan]:
    """The scans of `train`, `validation` or `test`. Validation is a fixed eighth of the training patients."""
    published = not (folder / MANIFEST).exists() and any(folder.glob(_PUBLISHED_MASKS))
    scans = [
        Scan(
            row["dataset"],
            row["patient"],
            _split(row),
            Plane(row["plane"]),
            row["contrast"],
            folder / row["image"],
            folder / row["mask"] if row["mask"] else None,
            float(row["pixel_mm"]) if row["pixel_mm"] else None,
        )
        for row in (_published_rows(folder) if published else read_rows(folder / MANIFEST))
    ]
    return [scan for scan in scans if scan.split == split]


def _published_rows(folder: Path) -> Iterator[dict[str, str]]:
    """The Sudirman masks as they are published, each with its T1 and registered T2. They have no test split."""
    for mask in sorted(folder.glob(_PUBLISHED_MASKS)):
        _, patient, disc = mask.stem.split("_")
        for contrast in ("T1", "T2"):
            image = f"04_Intermediary_Ground_Truth_Data/{contrast}_Output/{contrast}_{patient}_{disc}.png"
            if (folder / image).exists():
                yield {
                    "dataset": PUBLISHED,
                    "patient": f"sudirman-{patient}",
                    "split": "train",
                    "plane": "axial",
                    "contrast": contrast,
                    "image": image,
                    "mask": str(mask.relative_to(folder)),
                    "pixel_mm": "0.6875",
                }


def _split(row: dict[str, str]) -> str:
    held_out = zlib.crc32(row["patient"].encode()) % VALIDATION_ONE_IN == 0
    return "validation" if row["split"] == "train" and held_out else row["split"]
