import re
from copy import deepcopy
from dataclasses import replace

import pytest

from spinemri import api
from spinemri.results.cord_plot import cord_plot
from spinemri.results.dictation import dictation_text
from spinemri.results.picture import draw_pictures
from spinemri.results.report import report_html

from support.files import T2, dicom_series, save


@pytest.fixture
def result(demo_result):
    parts = {name: replace(part, corrected=set()) for name, part in demo_result.segmentations.items()}
    return replace(demo_result, segmentations=parts, tables=deepcopy(demo_result.tables), review=[])


def html(result):
    return re.sub(r'src="data:[^"]*"', "", report_html(result, draw_pictures(result), identify=False))


def test_the_report_is_self_contained_and_holds_the_numbers(demo_result, demo_folder):
    page, text = ((demo_folder / name).read_text(encoding="utf-8") for name in ("report.html", "summary.txt"))
    assert [link[:10] for link in re.findall(r'(?:src|href)="([^"]*)"', page)] == ["data:image"] * 4
    for row in demo_result.tables["canal"].rows[2:]:
        assert f">{row['sac_area_mm2']:.1f}<" in page
        assert f"{row['level']}: thecal sac {row['sac_area_mm2']:.0f} mm2" in text
    assert all("umour, infection, marrow, nerve roots" in content for content in (page, text))


def test_confirmed_suggested_and_dismissed_findings_are_kept_apart(result):
    rows = [row for row in result.tables["findings"].rows if row["finding"] == "bulge"][-3:]
    for row, decision in zip(rows, ("confirmed", None, "dismissed"), strict=True):
        row |= {"present": True, "decision": decision}
    for content in (html(result), dictation_text(result)):
        confirmed, suggested = content.split("Confirmed findings")[1].split("Suggested findings")
        assert re.findall(r"\S+ bulge", re.sub("<.*?>", " ", confirmed)) == ["L3-L4 bulge"]
        assert "L4-L5 bulge" in suggested
        assert "L5-S1 bulge" not in content


def test_corrections_limits_and_markup(result):
    result.segmentations["canal-L4-L5"].corrected.add("Thecal sac")
    result.tables["canal"].rows[3] |= {"sac_area_mm2": 55.0, "below_limits": "sac area under 70 mm2"}
    result.review.append("<script>alert(1)</script>")
    page = html(result)
    assert "canal-L4-L5: Thecal sac" in page
    assert 'class="below">▼ 55.0' in page
    assert "<script>" not in page


@pytest.mark.parametrize("identify", [False, True])
def test_the_patient_is_named_only_when_asked(tmp_path, sagittal, models, identify):
    save(
        dicom_series([sagittal], 1, PatientName="Zoë<b>^Doe", SpecificCharacterSet="ISO_IR 100", **T2), tmp_path / "in"
    )
    api.analyze(tmp_path / "in", tmp_path / "out", models=models, identify=identify)
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert ("Zoë&lt;b&gt; Doe" in page, "Zoë" in page) == (identify, identify)


def test_the_cord_plot_breaks_at_a_gap_and_has_a_band_where_there_are_norms():
    levels, areas = ["T8"] * 2 + ["T9"] * 4, [40.0, 40.0, None, 40.0, 40.0, None]
    rows = [
        {"level": level, "distance_mm": 10.0 * index, "cord_area_mm2": area, "review": ""}
        for index, (level, area) in enumerate(zip(levels, areas, strict=True))
    ]
    plot = cord_plot(rows)
    assert (plot.curves, plot.length_mm) == (["0.0,85.0 110.0,85.0", "330.0,85.0 440.0,85.0"], 40)
    ((_, top, _, height),) = plot.bands
    assert top < 85 < top + height
    assert cord_plot(rows[-1:]) is None
