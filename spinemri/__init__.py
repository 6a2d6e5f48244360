"""Lumbar spine MRI analysis. `spinemri.api` mirrors the commands; importing the package itself loads nothing."""

__version__ = "0.3.0"
