import re
import shutil
from pathlib import Path

from spinemri.demo import demo_files

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def make_example_paths(folder):
    """The study and the folder of studies that the examples name."""
    for name, files in (("study", demo_files()), ("studies", demo_files()[:1])):
        (folder / "path/to" / name).mkdir(parents=True)
        for file in files:
            shutil.copy(file, folder / "path/to" / name)
