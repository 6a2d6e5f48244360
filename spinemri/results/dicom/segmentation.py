"""One Segmentation object for each segmentation. Each lies on one stack, and so at one angle."""

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.coding import Code

import spinemri
from spinemri.results.colours import colour_of
from spinemri.results.dicom.codes import ANATOMICAL_STRUCTURE, segment_code
from spinemri.results.dicom.sources import source_headers
from spinemri.results.result import Segmentation

MAKER = "SpineMRI"
_NETWORK, _CLUSTERING = Code("123110", "DCM", "Artificial Intelligence"), Code("123105", "DCM", "Histogram Analysis")


def segmentation_object(name: str, part: Segmentation, series_number: int) -> tuple[Dataset, list[Dataset]]:
    """With the headers of the images that it refers to."""
    slices = [index for index in sorted(part.sources) if part.labels.voxels[index].any()]
    frames = [part.sources[index] for index in slices]
    headers = source_headers(frames)
    numbers = np.zeros(256, np.uint8)
    numbers[list(part.segments.values())] = range(1, len(part.segments) + 1)
    algorithm = hd.AlgorithmIdentificationSequence(
        MAKER, _CLUSTERING if name == "cord" else _NETWORK, spinemri.__version__
    )
    dataset = hd.seg.Segmentation(
        headers,
        numbers[part.labels.voxels[slices]],
        hd.seg.SegmentationTypeValues.BINARY,
        [
            hd.seg.SegmentDescription(
                number,
                segment,
                ANATOMICAL_STRUCTURE,
                segment_code(segment),
                "SEMIAUTOMATIC" if segment in part.corrected else "AUTOMATIC",
                algorithm,
                display_color=hd.color.CIELabColor.from_rgb(*colour_of(segment)),
            )
            for number, segment in enumerate(part.segments, start=1)
        ],
        series_instance_uid=hd.UID(),
        series_number=series_number,
        sop_instance_uid=hd.UID(),
        instance_number=1,
        manufacturer=MAKER,
        manufacturer_model_name=MAKER,
        software_versions=spinemri.__version__,
        device_serial_number="0",
        content_label="SPINEMRI",
        series_description=f"{MAKER} {name}, research only",
    )
    measures = dataset.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
    measures.SliceThickness = measures.get("SliceThickness") or round(float(part.labels.grid.spacing[0]), 4)
    groups = dataset.PerFrameFunctionalGroupsSequence
    references = [group.DerivationImageSequence[0].SourceImageSequence[0] for group in groups]
    for source in {id(reference): reference for reference in references}.values():  # Segments share them.
        if "ReferencedFrameNumber" in source:  # It counts the frames that were kept, not those of the file.
            source.ReferencedFrameNumber = frames[source.ReferencedFrameNumber - 1].frame + 1
    return dataset, headers
