"""A TID 1500 report: a group of measurements for each level, tied to the segment that they were taken from."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import highdicom as hd
from pydicom import Dataset
from pydicom.sr.coding import Code

from spinemri.results.dicom.codes import UNITS, private_code, segment_code
from spinemri.results.dicom.segmentation import MAKER
from spinemri.results.result import CANAL_PREFIX, Column, Result, Row

_COMMENT, _MRI = Code("121106", "DCM", "Comment"), Code("25056-3", "LN", "MRI unspecified body region")
_DEVICE, _DEVICE_UID = hd.sr.CodedConcept("121007", "DCM", "Device"), "2.25.201796432950173512664310287406412859137"


def measurement_report(
    result: Result, segmentations: Mapping[str, Dataset], images: Sequence[Dataset], series_number: int
) -> Dataset | None:
    """None if nothing was measured on `segmentations`."""
    groups = [
        _group(segmentations[name], segment, title, columns, row)
        for name, segment, title, columns, row in _measured(result)
        if name in segmentations
        and segment in result.segmentations[name].segments
        and any(row.get(column.key) is not None for column in columns if column.kind is float)
    ]
    if not groups:
        return None
    observer = hd.sr.ObserverContext(_DEVICE, hd.sr.DeviceObserverIdentifyingAttributes(_DEVICE_UID, MAKER))
    return hd.sr.ComprehensiveSR(
        [*images, *segmentations.values()],
        hd.sr.MeasurementReport(hd.sr.ObservationContext(observer_device_context=observer), _MRI, groups),
        series_instance_uid=hd.UID(),
        series_number=series_number,
        sop_instance_uid=hd.UID(),
        instance_number=1,
        manufacturer=MAKER,
        series_description=f"{MAKER} measurements, research only",
    )


def _measured(result: Result) -> Iterator[tuple[str, str, str, Sequence[Column], Row]]:
    """The segmentation and segment, a title, and the cells."""
    if canal := result.tables.get("canal"):
        for row in canal.rows:
            name = f"{CANAL_PREFIX}{row['level']}"
            place = (name, "Thecal sac") if name in result.segmentations else ("spine", "Spinal canal")
            yield *place, f"Canal {row['level']}", canal.columns, row
    if discs := result.tables.get("discs"):
        for row in discs.rows:
            name = "discs" if row["outlined_by"] == "cascade" else "spine"
            yield name, str(row["level"]), f"Disc {row['level']}", discs.columns, row
    if cord := result.tables.get("cord"):
        columns = [column for column in cord.columns if column.key.startswith("level_cord")]
        for level, row in {row["level"]: row for row in cord.rows if row["level"] and row.get("cord_area_mm2")}.items():
            yield "cord", "Spinal cord", f"Cord {level}", columns, row


def _group(segmentation: Dataset, segment: str, title: str, columns: Sequence[Column], row: Row) -> Any:
    number = next(item.SegmentNumber for item in segmentation.SegmentSequence if item.SegmentLabel == segment)
    group = hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        hd.sr.TrackingIdentifier(hd.UID(), title),
        referenced_segment=hd.sr.ReferencedSegment.from_segmentation(segmentation, number),
        finding_type=segment_code(segment),
        measurements=[
            hd.sr.Measurement(private_code(column.key, column.title), round(value, column.decimals), UNITS[column.unit])
            for column in columns
            if isinstance(value := row.get(column.key), float)
        ],
    )
    if row.get("review"):
        group[0].ContentSequence.append(hd.sr.TextContentItem(_COMMENT, f"Needs review: {row['review']}", "CONTAINS"))
    return group
