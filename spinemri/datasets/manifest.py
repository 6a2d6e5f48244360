"""A data folder's `manifest.csv`: its scans, split by patient."""

import csv
import zlib
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from spinemri.errors import InputError
from spinemri.geometry import Grid, Plane, Volume
from spinemri.study.volume_file import read_volume

VALIDATION_ONE_IN = 8
PICTURE_THICKNESS_MM = 4.0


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
        return self._read(self.mask_path)

    def _read(self, path: Path) -> Volume:
        if self.pixel_mm is None:
            return read_volume(path).viewed(self.plane)
        picture = np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE))[None]
        steps = self.plane.directions * (PICTURE_THICKNESS_MM, self.pixel_mm, self.pixel_mm)
        return Volume(picture, Grid.from_steps(picture.shape, steps))


def read_manifest(folder: Path, split: str) -> list[Scan]:
    """The scans of `train`, `validation` or `test`. Validation is a fixed eighth of the training patients."""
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
        for row in read_rows(folder / "manifest.csv")
    ]
    return [scan for scan in scans if scan.split == split]


def _split(row: dict[str, str]) -> str:
    held_out = zlib.crc32(row["patient"].encode()) % VALIDATION_ONE_IN == 0
    return "validation" if row["split"] == "train" and held_out else row["split"]
