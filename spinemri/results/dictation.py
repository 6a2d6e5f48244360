"""A Result as plain sentences, to paste into a dictation."""

from collections.abc import Iterator

from spinemri.results.result import Result, Row
from spinemri.results.summary import conus_text, finding_text
from spinemri.results.tables import CANAL_CAVEATS

NOT_ASSESSED = ("tumour", "infection", "marrow", "nerve roots")
_CANAL_PHRASES = {
    "sac_area_mm2": "thecal sac {:.0f} mm2",
    "area_percentile": "percentile {:.0f} for age, sex and height",
    "sac_ap_mm": "sac AP {:.1f} mm",
    "ap_diameter_mm": "canal AP {:.1f} mm",
    "right_foramen_mm": "right foraminal gap {:.1f} mm",
    "left_foramen_mm": "left foraminal gap {:.1f} mm",
}


def findings_by_decision(result: Result) -> tuple[list[str], list[str]]:
    """Those that a user confirmed, and those that are only suggested."""
    rows = result.tables["findings"].rows if "findings" in result.tables else []
    confirmed = [row for row in rows if row.get("decision") == "confirmed"]
    suggested = [row for row in rows if row["present"] and not row.get("decision")]
    return list(map(finding_text, confirmed)), list(map(finding_text, suggested))


def dictation_text(result: Result) -> str:
    return "\n".join(_lines(result)) + "\n"


def _lines(result: Result) -> Iterator[str]:
    yield f"Lumbar spine MRI, automatic measurements. {result.provenance['notice']}\n"
    if canal := result.tables.get("canal"):
        yield from map(_level_sentences, canal.rows)
        yield CANAL_CAVEATS[0] + "\n"
    if "cord" in result.tables:
        yield f"Cord: {conus_text(result)}."
    confirmed, suggested = findings_by_decision(result)
    for title, items in (
        ("Confirmed findings", confirmed),
        ("Suggested findings, not confirmed, with their probability", suggested),
        ("Needs review", result.review),
        ("Not measured", result.skipped),
    ):
        if items:
            yield f"{title}: {'; '.join(items)}."
    yield f"Not assessed: {', '.join(NOT_ASSESSED)}."


def _level_sentences(row: Row) -> str:
    phrases = [phrase.format(row[key]) for key, phrase in _CANAL_PHRASES.items() if row.get(key) is not None]
    if not phrases:
        return f"{row['level']}: {row['review']}."
    text = f"{row['level']}{' (needs review)' if row['review'] else ''}: {', '.join(phrases)}."
    if row.get("herniation_side"):
        place = f"{row['herniation_side']}, {row['herniation_zone']}"
        text += f" The disc margin projects {row['herniation_size_mm']:.0f} mm ({place})."
    if row.get("below_limits") not in (None, "none"):
        text += f" Below published limits: {row['below_limits']}."
    return text
