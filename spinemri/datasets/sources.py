"""Who made each data set, and on what terms. A model takes the strictest terms among its sets."""

from collections.abc import Mapping, Sequence
from typing import Any

from spinemri.datasets.manifest import Scan

_CC_BY, _UNCONFIRMED = "CC BY 4.0", "not confirmed: treat as non-commercial research only"
_SITE = "the site's own, and those of the other sets listed"
_STRICTEST_FIRST = (_SITE, _UNCONFIRMED, _CC_BY, "MIT")
_SUDIRMAN = "Sudirman et al., Lumbar Spine MRI Dataset, doi:10.17632/k57fr854j2.2"
_SPIDER = "van der Graaf et al., SPIDER, arXiv:2306.12217"

# Origin, who labelled it, terms.
SOURCES = {
    "sudirman-sagittal": (_SUDIRMAN, "the data set's authors; boxes and grades by the YOLOspine authors", _CC_BY),
    "sudirman-axial": (_SUDIRMAN, "model-labelled, by the LM_LSS networks of Salem et al.", _CC_BY),
    "sudirman-published": (f"{_SUDIRMAN}; masks doi:10.17632/zbf6b4pttk.2", "the data set's authors", _CC_BY),
    "sudirman-reports": ("Sudirman et al., doi:10.17632/s6bgczr8s2.2", "the hospital's radiologists", _CC_BY),
    "spider-published": (_SPIDER, "SPIDER's raters and radiologist", _CC_BY),
    "site": ("the site's own scans", "the site's masks, or model-labelled ones that it corrected", _SITE),
    "spider-space": (_SPIDER, "SPIDER's raters", _CC_BY),
    "spider-slices": (_SPIDER, "grades by SPIDER's radiologist; outlines model-labelled, by the labeller", _CC_BY),
    "tianchi": ("Tianchi Spinal Disease Dataset, dataId 79463", "the challenge's raters", _UNCONFIRMED),
    "chu": ("Annotated T2-weighted MR images of the Lower Spine, Zenodo 22304", "the data set's authors", _UNCONFIRMED),
    "myosegmentum": ("MyoSegmenTUM spine, doi:10.1186/s12891-019-2528-x", "the data set's authors", _UNCONFIRMED),
    "ribeirao": ("Menezes-Reis et al., doi:10.21037/qims.2016.08.01", "the data set's authors", _UNCONFIRMED),
    "sct-cord": ("Spinal Cord Toolbox", "no labels used", "MIT"),
}


def credits(scans: Sequence[Scan], earlier: Sequence[Mapping[str, Any]] = ()) -> dict[str, Any]:
    """The `data` and `terms` entries of a model card. `earlier` are the cards of the models that it builds on."""
    sets = sorted({scan.dataset for scan in scans})
    return credits_for({name: len({scan.patient for scan in scans if scan.dataset == name}) for name in sets}, earlier)


def credits_for(patients: Mapping[str, int], earlier: Sequence[Mapping[str, Any]] = ()) -> dict[str, Any]:
    data = {name: entry for card in earlier for name, entry in card.get("data", {}).items()}
    for name, count in patients.items():
        data[name] = {"patients": count, **dict(zip(("origin", "labels", "terms"), SOURCES[name], strict=True))}
    return {"data": data, "terms": min((entry["terms"] for entry in data.values()), key=_STRICTEST_FIRST.index)}
