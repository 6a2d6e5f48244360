"""Tells which kind of data folder `spinemri train` was given."""

from pathlib import Path

from spinemri.datasets.manifest import Scan, has_listing, read_manifest
from spinemri.datasets.site import corrected_scans, result_folders
from spinemri.errors import InputError


def read_scans(data: Path, images: Path | None = None) -> list[Scan]:
    """Those for training and validation. `images` holds the studies of result folders, if `data` does not."""
    if has_listing(data):
        return [*read_manifest(data, "train"), *read_manifest(data, "validation")]
    if not result_folders(data):
        raise InputError("the data folder has no manifest.csv, no published layout that is known, and no result folder")
    return corrected_scans(data, images or data)
