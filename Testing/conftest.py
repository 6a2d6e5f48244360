import os
from pathlib import Path

import pytest

from spinemri import api
from spinemri.demo import demo_files
from spinemri.study.volume_file import read_volume


@pytest.fixture(scope="session")
def data():
    if not (folder := os.environ.get("SPINEMRI_DATA")):
        pytest.skip("SPINEMRI_DATA does not name a folder of real MRI")
    return Path(folder)


@pytest.fixture(scope="session")
def models():
    return api.Models()


@pytest.fixture(scope="session")
def sagittal():
    return read_volume(demo_files()[0])


@pytest.fixture(scope="session")
def axials():
    return [read_volume(path) for path in demo_files()[1:]]


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("demo") / "result"


@pytest.fixture(scope="session")
def demo_result(demo_folder, models):
    """Also written to `demo_folder`."""
    return api.demo(demo_folder, models=models)
