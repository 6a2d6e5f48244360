"""`spinemri evaluate`: every accuracy figure, as the Markdown tables of docs/accuracy.md."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from spinemri.analysis.appearance import contrast_from_image
from spinemri.datasets.manifest import Scan, read_manifest
from spinemri.errors import InputError
from spinemri.evaluation.axial import review_figures, second_opinion_figures, segnet_figures
from spinemri.evaluation.bodies import body_figures
from spinemri.evaluation.cascade import cascade_figures
from spinemri.evaluation.cord import cord_figures
from spinemri.evaluation.findings import finding_figures
from spinemri.evaluation.harder_views import harder_view_figures
from spinemri.evaluation.herniation import herniation_figures
from spinemri.evaluation.metrics import Figures
from spinemri.evaluation.sagittal import sagittal_figures
from spinemri.evaluation.studies import contrast_agreement_rows
from spinemri.networks.runner import Models


def evaluation_lines(data: Path, split: str, models: Models) -> Iterator[str]:
    if not (scans := read_manifest(data, split)):
        raise InputError(f"the manifest lists no {split} scans")
    yield from _table("Sagittal model", sagittal_figures(scans, models["sagittal"], models.second_reader))
    yield from _table("Findings and grades", finding_figures(scans, models))
    yield from _table("Harder views of the same scans", harder_view_figures(scans, models))
    yield from _table("Measures of the bodies", body_figures(scans, models))
    yield from _table("Disc cascade", cascade_figures(scans, models))
    canal = segnet_figures(scans, models["axial"]) | second_opinion_figures(scans, models["sac"])
    yield from _table("Canal: agreement with model-labelled T1 masks", Figures(canal | review_figures(scans, models)))
    yield from _table("Disc margin: agreement with reports", herniation_figures(scans, data, models))
    yield from _table("Cord", cord_figures(scans, data / "cord-extra"))
    yield from _table("Contrast from the image alone", _contrast_figures(scans, models))
    if studies := sorted(path for path in data.glob("studies/*") if path.is_dir()):
        yield "### Sac area in mm2, from each contrast\n"
        yield "| Study | Level | One series | The other | By default | Largest difference |\n|---|---|---|---|---|---|"
        for study in studies:
            yield from contrast_agreement_rows(study, models)


def _table(title: str, figures: Figures) -> Iterator[str]:
    if figures:
        yield f"### {title}\n\n| Figure | Value | 95% interval | Patients | Cases |\n|---|---|---|---|---|"
        yield from (figure.table_row() for figure in figures.values())
        yield ""


def _contrast_figures(scans: Sequence[Scan], models: Models) -> Figures:
    figures = Figures()
    for scan in scans:
        if scan.pixel_mm and scan.contrast in ("T1", "T2"):
            right = contrast_from_image(scan.image(), scan.plane, models) == scan.contrast
            figures.add_share(f"Recognised, {scan.plane} {scan.contrast}", scan.patient, right)
    return Figures(sorted(figures.items()))
