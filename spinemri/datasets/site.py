"""Result folders, corrected in Slicer, as training scans. A folder holds no pixels, so its image is searched for."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from spinemri.analysis.matching import FoundImage, find_image
from spinemri.anatomy import LEVELS
from spinemri.cohort.discovery import find_studies
from spinemri.datasets.manifest import SITE, Scan, split_of
from spinemri.errors import InputError
from spinemri.geometry import Plane, Volume
from spinemri.results.folder import SUMMARY
from spinemri.results.reading import read_folder
from spinemri.results.result import Result
from spinemri.study.reader import dicom_files_in, read_study
from spinemri.study.series import Study

SPINE = "spine.seg.nrrd"


@dataclass(frozen=True, kw_only=True)
class CorrectedScan(Scan):
    pixels: Volume = field(repr=False)

    def image(self) -> Volume:
        return self.pixels

    def mask(self) -> Volume:
        return super().mask().reordered(self.pixels.grid.directions)


def result_folders(root: Path) -> list[Path]:
    return sorted(path.parent for path in root.rglob(SPINE) if path.with_name(SUMMARY).exists())


def corrected_scans(root: Path, images: Path) -> list[Scan]:
    """Of the result folders under `root`, whose studies lie under `images`. Each folder counts as one patient."""
    results = {folder: read_folder(folder) for folder in result_folders(root)}
    matches: dict[Path, list[FoundImage]] = {folder: [] for folder in results}
    for study in _studies(images):
        for folder, result in results.items():
            if found := _image_of(result, study):
                matches[folder].append(found)
    scans: list[Scan] = []
    for place, (folder, result) in enumerate(results.items(), start=1):
        # Without a record of the image's signal, several volume files on one grid cannot be told apart.
        if not matches[folder] or (len(matches[folder]) > 1 and result.segmentations["spine"].image_mean is None):
            fault = "fits several studies" if matches[folder] else "has no study: give the studies' folder as --images"
            raise InputError(f"result folder {place} of {len(results)}, in sorted order, {fault}")
        patient = folder.relative_to(root).as_posix()
        rows = result.tables["findings"].rows if "findings" in result.tables else []
        decisions = tuple(
            (str(row["level"]), str(row["finding"]), decision == "confirmed")
            for row in rows
            if row["level"] in LEVELS and (decision := str(row["decision"]).lower()) in ("confirmed", "dismissed")
        )
        split, contrast = split_of({"patient": patient, "split": "train"}), _used(result).get("contrast") or ""
        files = (images, folder / SPINE, None, root)
        pixels = matches[folder][0].image
        scans.append(CorrectedScan(SITE, patient, split, Plane.SAGITTAL, contrast, *files, decisions, pixels=pixels))
    return scans


def _studies(root: Path) -> Iterator[Study]:
    for found in find_studies(root.resolve(), root.resolve() / SPINE):
        try:
            yield read_study([*map(Path, found.inputs), *dicom_files_in(found.dicom_folders)])
        except InputError:
            continue


def _used(result: Result) -> dict[str, str]:
    return next((series for series in result.provenance["inputs"] if "levels" in series["used_for"]), {})


def _image_of(result: Result, study: Study) -> FoundImage | None:
    spine, used = result.segmentations["spine"], _used(result)
    key = (used.get("series"), used.get("series_uid") or "")
    series = [item for item in study.series if spine.image_mean is not None or (item.number, item.uid) == key]
    return find_image(spine.image.grid, spine.image_mean, series)
