import cv2
import numpy as np
import pytest

from spinemri.anatomy import SPINE_LABELS


@pytest.fixture
def small_data(tmp_path, demo_result):
    """A data folder made of the demo study, model-labelled."""
    spine, level = demo_result.segmentations["spine"], demo_result.segmentations["canal-L4-L5"]
    levels = spine.labels.voxels[0].astype(int)
    bodies = np.where((levels % 2 == 1) & (levels >= SPINE_LABELS["L1"]), (levels - SPINE_LABELS["L1"]) // 2 + 1, 0)
    lines = ["dataset,patient,split,plane,contrast,image,mask,pixel_mm"]
    for plane, contrast, part, mask in (
        ("sagittal", "T2", spine, bodies),
        ("axial", "T1", level, level.labels.voxels[0]),
    ):
        cv2.imwrite(tmp_path / f"{plane}.png", (part.image.voxels[0] // 4).astype(np.uint8))
        cv2.imwrite(tmp_path / f"{plane}-mask.png", mask.astype(np.uint8))
        files = f"{plane}.png,{plane}-mask.png,{part.image.grid.spacing[1]}"
        lines += [f"sudirman-{plane},{split}-1,{split},{plane},{contrast},{files}" for split in ("train", "test")]
    (tmp_path / "manifest.csv").write_text("\n".join(lines))
    return tmp_path
