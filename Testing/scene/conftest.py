import pytest

from spinemri.worker import Worker

from support.scene import Application


@pytest.fixture(scope="package")
def worker():
    yield (worker := Worker())
    worker.close()


@pytest.fixture
def application(worker):
    yield (application := Application(worker))
    application.close()
