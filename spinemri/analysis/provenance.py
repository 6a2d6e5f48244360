"""What a result was made from and with. It holds no path, description or patient detail."""

import platform
from collections.abc import Mapping
from importlib import metadata
from typing import Any

import spinemri
from spinemri.networks.runner import Models
from spinemri.study.series import Series, Study

NOTICE = "For research only. Not a medical device."


def provenance(study: Study, used: Mapping[Series, list[str]], models: Models) -> dict[str, Any]:
    return {
        "notice": NOTICE,
        "inputs": [
            {
                "series": series.number,
                "series_uid": series.uid or None,
                "plane": "localiser" if series.localiser else series.plane,
                "contrast": series.contrast,
                "contrast_from": series.contrast_source or None,
                "slices": series.slice_count,
                "stacks": len(series.stacks),
                "used_for": used.get(series, []),
            }
            for series in study.series
        ],
        "versions": {
            "spinemri": spinemri.__version__,
            "python": platform.python_version(),
            **{name: metadata.version(name) for name in ("numpy", "scipy", "pydicom", "SimpleITK")},
        },
        "device": models.device,
        "models": {name: {"sha256": model.checksum} for name, model in models.loaded.items()},
    }
