import shutil

import numpy as np
import pytest

from spinemri.errors import InputError
from spinemri.networks.runner import CARD, GRAPH, SHIPPED_MODELS, WEIGHTS, Model, Models
from spinemri.networks.window import Window

from support.files import truncate


@pytest.mark.parametrize("name", ["sagittal", "second-reader", "axial"])
@pytest.mark.parametrize("device", ["cpu:0", "cuda"])  # Any device but plain "cpu" is run by torch.
def test_torch_and_onnx_runtime_agree(name, device, sagittal, axials, models):
    torch = pytest.importorskip("torch", reason="needs the gpu extra")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    image, channels = (axials[0], 3) if name == "axial" else (sagittal, 1)
    slices = np.zeros((1, channels, 224, 160), np.float32)
    slices[0, 0] = Window(np.array([180, 200]), image.grid.spacing[1:], (224, 160), 0.9).cut(image.voxels[0])
    difference = np.abs(Model(SHIPPED_MODELS / name, device)(slices) - models[name](slices))
    # Rounding can tip one of SegNet's pooling indices, which changes a few pixels.
    assert np.percentile(difference, 95) < 0.02


@pytest.mark.parametrize("file", [CARD, GRAPH, WEIGHTS])
def test_a_damaged_model_is_refused(tmp_path, file):
    truncate(shutil.copytree(SHIPPED_MODELS / "axial", tmp_path / "axial") / file, 0.5)
    with pytest.raises(InputError, match="axial model is damaged"):
        Models(tmp_path)["axial"]


def test_a_users_folder_replaces_only_the_models_that_it_has(tmp_path):
    with pytest.raises(InputError, match="none of the folders"):
        Models(tmp_path)
    shutil.copytree(SHIPPED_MODELS / "axial", tmp_path / "axial")
    assert [Models(tmp_path)[name].folder.parent for name in ("axial", "sagittal")] == [tmp_path, SHIPPED_MODELS]


@pytest.mark.parametrize(
    ("own", "joined"), [(["axial"], True), (["sagittal"], False), (["sagittal", "second-reader"], True)]
)
def test_the_shipped_second_reader_does_not_join_a_users_sagittal_model(tmp_path, own, joined):
    for name in own:
        shutil.copytree(SHIPPED_MODELS / name, tmp_path / name)
    assert bool(Models(tmp_path).second_reader) == joined


def test_the_shipped_models_fit_the_size_limit():
    assert sum(path.stat().st_size for path in SHIPPED_MODELS.rglob("*")) < 30e6
