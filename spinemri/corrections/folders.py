"""A Draft to and from a result folder."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from spinemri.analysis.matching import FoundImage, find_image
from spinemri.analysis.parts import Parts
from spinemri.corrections.draft import Draft
from spinemri.corrections.edits import DECISIONS
from spinemri.corrections.names import label_values
from spinemri.corrections.storage import as_json, automatic_state, edits_state, restored
from spinemri.errors import InputError, reading
from spinemri.geometry import Volume
from spinemri.results.folder import CORRECTIONS, Extras, holds_another_study, write_folder
from spinemri.results.reading import read_folder
from spinemri.results.result import Result, Segmentation, image_mean, level_of
from spinemri.study.series import Series, Study


class OtherImagesError(InputError):
    """The result belongs to another study."""


def write_draft(draft: Draft, folder: Path, overwrite: bool, extras: Extras, files: Study | None = None) -> None:
    if holds_another_study(folder, result := finished(draft, files)):
        raise InputError("that folder holds the result of another study: choose another")
    record = ""
    if draft.edits:
        edits = edits_state(draft.edits, held_elsewhere=("spine", "discs", "cord"))
        record = as_json({"automatic": automatic_state(draft), "edits": edits})
    write_folder(result, folder, overwrite, replace(extras, corrections=record))


def finished(draft: Draft, files: Study | None = None) -> Result:
    """For the writers. `files` is the study as read from DICOM, which DICOM objects and the patient's name need."""
    result = draft.result
    draft.require_images(*result.segmentations)
    if regions := result.segmentations.get("findings"):
        result.segmentations["findings"] = _without(regions, draft.edits.decisions)
    for name, part in result.segmentations.items():
        if files and (found := find_image(part.image.grid, part.image_mean, files.series)) and not found.recut:
            labels = found.stack.as_stored(part.labels)
            result.segmentations[name] = replace(part, labels=labels, sources=found.stack.sources, whole=None)
        else:
            result.segmentations[name] = part.uncropped()
    return result


def read_draft(folder: Path, study: Study) -> Draft:
    """Refuses a folder that was not made from `study`. What the files show overrules the record of corrections."""
    shown = read_folder(folder)
    if (folder / CORRECTIONS).exists():
        with reading(CORRECTIONS):
            record = json.loads((folder / CORRECTIONS).read_text(encoding="utf-8"))
            draft = restored(record["automatic"], record["edits"])
        for name in shown.segmentations.keys() & draft.automatic.segmentations.keys() - {"findings"}:
            draft.set_labels(name, _on_grid_of(name, draft.automatic.segmentations[name], shown.segmentations[name]))
    else:
        draft = Draft()
        draft.take(shown, Parts.ALL)
    for row in shown.tables["findings"].rows if "findings" in shown.tables else []:
        if (decision := str(row["decision"]).lower()) in DECISIONS:
            draft.edits.decisions[f"{row['level']} {row['finding']}"] = decision
    if len(find_images(draft, study)) < len(draft.automatic.segmentations):
        raise OtherImagesError("the result was not made from these images: load or choose the study that it belongs to")
    return draft


def find_images(draft: Draft, study: Study) -> dict[str, FoundImage]:
    """Gives each part its pixels again, where the study has them."""
    images = {}
    for name, part in draft.automatic.segmentations.items():
        candidates = study.series if part.image_mean is not None else _series_used(name, draft.automatic, study)
        if found := find_image(part.image.grid, part.image_mean, candidates):
            images[name], part.image, part.image_mean = found, found.image, image_mean(found.image)
            draft.view.forget(name)
    return images


def _series_used(name: str, result: Result, study: Study) -> list[Series]:
    """For a folder that does not record the mean signal of its images."""
    if level := level_of(name):
        numbers = {str(row["series"]) for row in result.tables["canal"].rows if row["level"] == level}
        used = [item for item in result.provenance["inputs"] if str(item["series"]) in numbers]
    else:
        purpose = name if name in ("cord", "discs") else "levels"
        used = [item for item in result.provenance["inputs"] if purpose in item["used_for"]]
    keys = {(item["series"], item["series_uid"] or "") for item in used}
    return [series for series in study.series if (series.number, series.uid) in keys]


def _on_grid_of(name: str, first: Segmentation, shown: Segmentation) -> np.ndarray:
    labels = replace(shown, image=first.image).on_image() if first.whole else shown.labels
    voxels = labels.reordered(first.labels.grid.directions).voxels
    if voxels.shape != first.labels.grid.shape:
        raise InputError(f"{name}.seg.nrrd is not on the grid of its image")
    table = np.zeros(256, np.uint8)
    for segment, value in shown.segments.items():
        table[value] = label_values(name, first).get(segment, 0)
    return table[voxels]


def _without(regions: Segmentation, decisions: dict[str, str]) -> Segmentation:
    """A dismissed finding has no region."""
    kept = {name: value for name, value in regions.segments.items() if decisions.get(name) != "dismissed"}
    voxels = regions.labels.voxels * np.isin(regions.labels.voxels, list(kept.values()))
    return replace(regions, labels=Volume(voxels, regions.labels.grid), segments=kept)
