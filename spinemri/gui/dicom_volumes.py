"""What the DICOM files behind loaded volumes say, where those files are still at hand."""

import json
from pathlib import Path

import slicer

from spinemri.scene.studies import FILES_ATTRIBUTE, SeriesTag, Volumes, instance_uids
from spinemri.study.demographics import Demographics
from spinemri.study.dicom_files import read_demographics, read_frames


def files_of(volumes: Volumes, limit: int | None = None) -> list[Path]:
    """Up to `limit` for each volume."""
    database, files = getattr(slicer, "dicomDatabase", None), []
    for node in volumes:
        files += json.loads(node.GetAttribute(FILES_ATTRIBUTE) or "[]")[:limit]
        if database and database.isOpen:
            files += map(database.fileForInstance, instance_uids(node)[:limit])
    return [path for path in map(Path, dict.fromkeys(files)) if path.is_file()]


def tag_series(volumes: Volumes) -> None:
    """Once for each volume: the tag stays with it in a saved scene."""
    for node in volumes:
        if not SeriesTag.of(node) and (files := files_of([node], 1)) and (frames := read_frames(files[0])):
            first, tags = frames[0], frames[0].sequence
            count = len(slicer.dicomDatabase.instancesForSeries(first.series))
            echo = f"{tags.echo_ms or 0:.0f} {tags.image_type}"
            SeriesTag(first.series_number or 0, first.series, tags.contrast, tags.is_localiser, echo, count).put_on(
                node
            )


def patient_of(volumes: Volumes) -> Demographics:
    return next(map(read_demographics, files_of(volumes[:1], 1)), Demographics())
