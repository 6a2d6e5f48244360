import csv
import json

import numpy as np
import openpyxl
import pytest

from spinemri import api
from spinemri.canal.norms import Norms
from spinemri.cli import main
from spinemri.study.demographics import Demographics

from support.files import T1, T2, dicom_series, save

LEVELS = {"L3-L4": 150, "L4-L5": 140, "L5-S1": 125}
TRUTH = {"per_year": -0.6, "male": 8, "per_cm": 1.2, "male_per_cm": -0.5}


def write_csv(rows, path, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def site(folder, count):
    """Writes a cohort table, and returns its demographics."""
    rng = np.random.default_rng(0)
    people, cohort = [], [["source", "level", "sac_area_mm2", "review"]]
    for number in range(count):
        male, age = number % 2, int(rng.integers(20, 80))
        height = round(rng.normal(164 + 13 * male, 7))
        own = np.dot([*TRUTH.values()], [age - 50, male, height - 170, male * (height - 170)]) + rng.normal(0, 15)
        people.append([f"{number:04}", age, "FM"[male], height])
        cohort += [
            [f"site/{number:04}", level, f"{area + own + rng.normal(0, 8):.1f}", ""] for level, area in LEVELS.items()
        ]
        cohort.append([f"site/{number:04}", "L4-L5", "20", "the outline is uncertain"])
    write_csv(cohort, folder / "cohort.csv")
    return [["id", "age", "sex", "height"], *people]


def fitted(folder, demographics):
    return api.norms(folder / "cohort.csv", demographics, folder / "norms.json", overwrite=True)[0]


def test_known_coefficients_come_back_and_marked_rows_are_left_out(tmp_path, capsys):
    people = write_csv(site(tmp_path, 600), tmp_path / "people.csv")
    command = ["norms", str(tmp_path / "cohort.csv"), str(people), "-o", str(tmp_path / "norms.json")]
    assert main(command) == 0
    assert "1800 areas of 600 subjects. Left out: 600 marked for review." in capsys.readouterr().out
    model = Norms.read(tmp_path / "norms.json")
    for name, value in (LEVELS | TRUTH).items():
        found = model.levels[name] if name in LEVELS else getattr(model, name)
        assert abs(found - value) < 3 * model.standard_errors[name] < max(abs(value), 1)
    assert (model.subject_sd, model.residual_sd) == pytest.approx((15, 8), rel=0.1)
    assert main(command) == 2


def test_tables_as_people_save_them_give_the_same_model(tmp_path):
    people = site(tmp_path, 40)
    expected = fitted(tmp_path, write_csv(people, tmp_path / "clean.csv"))
    header = [" Height (m)", "Patient ID", "GENDER", "Age [years]", "Note"]
    rows = [
        [height / 100, int(name), {"F": "female", "M": "Male"}[sex], age, "größer"]
        for name, age, sex, height in people[1:]
    ]
    messy = [["Lumbar cohort, 2026"], [], header, *rows[:9], [], [""] * 5, *rows[9:]]
    commas = [[str(cell).replace(".", ",") for cell in row] for row in messy]
    workbook = openpyxl.Workbook()
    sheet = workbook.create_sheet("People")
    for row in messy:
        sheet.append(row)
    workbook.save(tmp_path / "people.xlsx")
    assert fitted(tmp_path, tmp_path / "people.xlsx") == expected
    assert fitted(tmp_path, write_csv(commas, tmp_path / "a.csv", "cp1252", delimiter=";")) == expected
    assert fitted(tmp_path, write_csv(messy, tmp_path / "a.txt", "utf-16", delimiter="\t")) == expected


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (["0099", 40, "1", 170], "row 42: the sex '1' is not clear"),
        (["0099", 40, "F", 67], "row 42: the height '67'"),
        (["0099", 40, "F", 1, 67], "row 42 has more cells"),
        (["0001", 99, "F", 170], "row 42: an earlier row has the same ID"),
    ],
)
def test_what_is_ambiguous_is_refused_by_row(tmp_path, row, cause):
    with pytest.raises(api.InputError, match=cause):
        fitted(tmp_path, write_csv([*site(tmp_path, 40), row], tmp_path / "people.csv"))


def test_too_little_to_fit_is_refused(tmp_path):
    people = site(tmp_path, 12)
    with pytest.raises(api.InputError, match="6 women and 6 men"):
        fitted(tmp_path, write_csv(people, tmp_path / "people.csv"))
    with pytest.raises(api.InputError, match="no column for height"):
        fitted(tmp_path, write_csv([row[:3] for row in people], tmp_path / "people.csv"))


def test_a_patient_is_placed_in_the_norms(tmp_path, sagittal, axials, models):
    model = Norms(LEVELS, *TRUTH.values(), 16, 12, (20, 80), (150, 200), 99, {})
    cells = model.compare({"level": "L4-L5", "sac_area_mm2": 129.0}, Demographics(60, "M", 180))
    assert list(cells.values()) == pytest.approx([149, 100 * 20 / 149, 15.87], abs=0.01)

    model.write(tmp_path / "norms.json")
    tags = {"PatientAge": "060Y", "PatientSex": "M"}
    save(dicom_series([sagittal], 2, **T2, **tags) + dicom_series(axials, 3, **T1, **tags), tmp_path / "in")
    options = {"models": models, "norms": tmp_path / "norms.json"}
    assert "height must be given" in " ".join(api.canal(tmp_path / "in", **options).review)
    result = api.canal(tmp_path / "in", tmp_path / "out", height="1,80", **options)
    assert result.tables["canal"].rows[3]["expected_area_mm2"] == pytest.approx(149)
    assert not {"age", "sex", "height"} & json.loads((tmp_path / "out/result.json").read_text()).keys()
