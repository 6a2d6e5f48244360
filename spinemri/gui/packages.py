"""Installs what Slicer lacks, with the user's consent, and leaves its own numerical packages as they are."""

import importlib
import tempfile
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

import slicer
from packaging.requirements import Requirement
from slicer.i18n import tr as _

from spinemri.errors import InputError

REQUIRED = Path(__file__).with_name("requirements.txt").read_text(encoding="utf-8").split()
FOR_GPU = ("safetensors>=0.4", "timm>=1.0")
NEVER_CHANGED = ("numpy", "scipy", "SimpleITK", "vtk")
# Another extension may have installed one of these, and two of them overwrite each other.
OPENCV = ("opencv-python-headless", "opencv-python", "opencv-contrib-python-headless", "opencv-contrib-python")


def version_of(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def missing(requirements: Iterable[str] = REQUIRED) -> list[str]:
    def met(requirement: Requirement) -> bool:
        versions = map(version_of, OPENCV if requirement.name in OPENCV else [requirement.name])
        return any(version and requirement.specifier.contains(version, prereleases=True) for version in versions)

    return [text for text in requirements if (item := Requirement(text)).name not in NEVER_CHANGED and not met(item)]


def ensure(requirements: Iterable[str] = REQUIRED) -> None:
    if not (wanted := missing(requirements)):
        return
    question = _("SpineMRI needs these Python packages. Download and install them into Slicer?")
    if not slicer.util.confirmOkCancelDisplay("\n".join([question, "", *wanted]), "SpineMRI"):
        raise InputError(_("SpineMRI cannot run until its packages are installed"))
    upgrading = any(version_of(Requirement(text).name) for text in wanted)
    with tempfile.TemporaryDirectory() as folder:
        pins = (f"{name}=={version}\n" for name in NEVER_CHANGED if (version := version_of(name)))
        (constraints := Path(folder, "constraints.txt")).write_text("".join(pins), encoding="utf-8")
        slicer.util.pip_install([*wanted, "--only-binary=:all:", "--constraint", str(constraints)])
    importlib.invalidate_caches()
    if upgrading and slicer.util.confirmOkCancelDisplay(_("Slicer may have loaded the older version. Restart it now?")):
        slicer.util.restart()


def ensure_gpu() -> None:
    """torch comes from the PyTorch extension, which picks the build for the machine."""
    if not version_of("torch"):
        try:
            from PyTorchUtils import PyTorchUtilsLogic
        except ModuleNotFoundError:
            raise InputError(_("install the PyTorch extension in the Extensions Manager first")) from None
        if not PyTorchUtilsLogic().installTorch(askConfirmation=True, torchVersionRequirement=">=2.2"):
            raise InputError(_("torch was not installed"))
    ensure(FOR_GPU)
