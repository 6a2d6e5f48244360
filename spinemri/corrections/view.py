"""The result as it stands: the automatic one with a reader's edits applied. Each part is measured once per change."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from spinemri.anatomy import VERTEBRAE
from spinemri.canal.without_axial import sagittal_sac_ap
from spinemri.cord.table import cord_reasons
from spinemri.corrections import remeasure
from spinemri.corrections.edits import Edits
from spinemri.corrections.names import label_values
from spinemri.corrections.remeasure import CORRECTED, Points
from spinemri.geometry import Volume
from spinemri.results.result import CANAL_PREFIX, Result, Row, Segmentation, Table, level_of, present_segments
from spinemri.results.review import reasons_of, with_reasons
from spinemri.results.tables import CANAL_COLUMNS, DISC_COLUMNS
from spinemri.sagittal.disc_planes import DiscPlane, disc_planes
from spinemri.study.series import Contrast

MAX_NAMED_OFFSET_MM = 12.0
Value = TypeVar("Value")


class View:
    def __init__(self, automatic: Result, edits: Edits) -> None:
        self.automatic, self.edits = automatic, edits
        self._known: dict[tuple[str, str], Any] = {}

    def forget(self, part: str, only_points: bool = False) -> None:
        stale = {part, "cord"} if part == "spine" else {part}
        kept = ("outlines", "followed", "rows") if only_points else ()
        self._known = {key: value for key, value in self._known.items() if key[0] not in stale or key[1] in kept}

    def result(self) -> Result:
        """Without review reasons of the study as a whole."""
        result = Result(provenance=self.automatic.provenance)
        for name in self.automatic.segmentations:
            part, dragged = self.outlines(name), self.edits.points.get(name, {})
            result.segmentations[name] = replace(part, corrected=part.corrected | dragged.keys())
            if (points := self.points(name)) or level_of(name):
                result.landmarks[name] = points
        rows = {"findings": self._findings, "discs": self._discs, "canal": self._canal, "cord": self._cord}
        for name, table in self.automatic.tables.items():
            result.tables[name] = _table(table, rows[name](table.rows) if name in rows else table.rows)
        result.review = row_reasons(result)
        return result

    def outlines(self, name: str) -> Segmentation:
        return self._once(name, "outlines", lambda: self._outlines(name))

    def points(self, name: str) -> Points:
        automatic, dragged = self.automatic.landmarks.get(name, {}), self.edits.points.get(name, {})
        if not (dragged or name in self.edits.labels) or not (name == "cord" or level_of(name)):
            return automatic
        follow = remeasure.followed_conus if name == "cord" else remeasure.followed_landmarks
        points = self._once(name, "followed", lambda: follow(automatic, *self._before_and_after(name)))
        if name == "cord":
            return {label: point for label, point in {**points, **dragged}.items() if point is not None}
        return remeasure.with_dragged(points, dragged)

    def discs(self) -> list[DiscPlane]:
        if "spine" not in self.automatic.segmentations:
            return []
        return self._once("spine", "planes", lambda: disc_planes(self.outlines("spine").on_image()))

    def cascade_table(self) -> Table | None:
        """The cascade's own discs, which a result tabulates only where they stand alone."""
        if not (first := self.automatic.segmentations.get("discs")):
            return None

        def rows() -> list[Row]:
            automatic = remeasure.disc_rows([], first, self._bright_csf, with_bodies=False)
            return remeasure.disc_rows(automatic, self.outlines("discs"), self._bright_csf, with_bodies=False)

        return _table(Table(DISC_COLUMNS, []), self._once("discs", "own rows", rows))

    def _once(self, part: str, what: str, make: Callable[[], Value]) -> Value:
        if (part, what) not in self._known:
            self._known[part, what] = make()
        value: Value = self._known[part, what]
        return value

    def _outlines(self, name: str) -> Segmentation:
        first = self.automatic.segmentations[name]
        corrected = {"numbering"} if name == "spine" and self.edits.shift else set()
        corrected |= {"slice or name"} if name in self.edits.chosen else set()
        if (voxels := self.edits.labels.get(name)) is None:
            return replace(first, corrected=corrected)
        labels, values, changed = (
            Volume(voxels, first.labels.grid),
            label_values(name, first),
            voxels != first.labels.voxels,
        )
        touched = {*np.unique(voxels[changed]), *np.unique(first.labels.voxels[changed])}
        corrected |= {segment for segment, value in values.items() if value in touched}
        return replace(first, labels=labels, segments=present_segments(labels, values), corrected=corrected)

    def _before_and_after(self, name: str) -> tuple[Volume, Volume]:
        return self.automatic.segmentations[name].on_image(), self.outlines(name).on_image()

    @property
    def _bright_csf(self) -> bool:
        used = (item for item in self.automatic.provenance["inputs"] if {"levels", "discs"} & {*item["used_for"]})
        return any(item["contrast"] in (Contrast.T2, Contrast.FAT_SUPPRESSED) for item in used)

    def _findings(self, rows: list[Row]) -> list[Row]:
        return [row | {"decision": self.edits.decisions.get(f"{row['level']} {row['finding']}")} for row in rows]

    def _discs(self, rows: list[Row]) -> list[Row]:
        name = "discs" if any(row.get("outlined_by") == "cascade" for row in rows) else "spine"
        if name not in self.automatic.segmentations or not (name in self.edits.labels or self.edits.shift):
            return rows
        part = self.outlines(name)
        return self._once(name, "rows", lambda: remeasure.disc_rows(rows, part, self._bright_csf, name == "spine"))

    def _cord(self, rows: list[Row]) -> list[Row]:
        """The stored levels and z-scores may be those of a spine that has since been corrected or reset."""
        if "cord" not in self.edits.labels and "spine" not in self.automatic.segmentations:
            return rows
        return self._once(
            "cord", "rows", lambda: remeasure.cord_table(rows, *self._before_and_after("cord"), self.discs())
        )

    def _canal(self, rows: list[Row]) -> list[Row]:
        discs = {disc.level: disc for disc in self.discs()}
        return [self._canal_row(row, discs.get(str(row["level"]))) for row in rows]

    def _canal_row(self, first: Row, disc: DiscPlane | None) -> Row:
        name, row = f"{CANAL_PREFIX}{first['level']}", first
        if name not in self.automatic.segmentations:
            if first.get("measured_on") == "sagittal slice" and "spine" in self.automatic.segmentations:
                spine = self.outlines("spine")
                depth = self._once("spine", name, lambda: sagittal_sac_ap(spine.on_image(), disc) if disc else None)
                return remeasure.marked(first | {"sac_ap_mm": depth}, first, CANAL_COLUMNS)
            return first
        if name in self.edits.labels or name in self.edits.points:
            before, after = self._before_and_after(name)
            row = self._once(name, "row", lambda: remeasure.canal_row(first, before, after, self.points(name)))
        if name in self.edits.chosen:
            row = row | {CORRECTED.key: f"level {row.get(CORRECTED.key, '')}".strip()}
        grid = self.automatic.segmentations[name].image.grid
        if disc and abs((disc.back - grid.centre) @ grid.normal) > MAX_NAMED_OFFSET_MM:
            row = with_reasons(row, *reasons_of(row), "the sagittal series has this name for another disc")
        return row


def row_reasons(result: Result) -> list[str]:
    """The study's review reasons that only repeat those of its rows."""
    rows = {name: result.tables[name].rows if name in result.tables else [] for name in ("discs", "canal", "cord")}
    bodies = [reason for row in rows["discs"] for reason in reasons_of(row) if reason.split()[0] in VERTEBRAE]
    on_slices = [row for row in rows["canal"] if row.get("measured_on") not in (None, "sagittal slice")]
    levels = [f"{row['level']}: {reason}" for row in on_slices for reason in reasons_of(row)]
    return bodies + levels + cord_reasons(rows["cord"], result.landmarks.get("cord", {}).get("Conus"))


def _table(automatic: Table, rows: list[Row]) -> Table:
    table = Table(automatic.columns, rows)
    return table.extended(CORRECTED) if any(row.get(CORRECTED.key) for row in rows) else table
