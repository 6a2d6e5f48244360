"""The built-in study: an average of many aligned scans, made by `spinemri.datasets.average_study`."""

from pathlib import Path

DEMO_NOTICE = "Synthetic study: an average of many people."


def demo_files() -> list[Path]:
    folder = Path(__file__).parent
    return [*sorted(folder.glob("synthetic-sagittal*.nrrd")), *sorted(folder.glob("synthetic-axial*.nrrd"))]
