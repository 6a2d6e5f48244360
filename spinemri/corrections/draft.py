"""A study's automatic result, and a reader's corrections to it. The automatic values are never lost."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from spinemri.analysis.parts import Parts
from spinemri.anatomy import DISC, DISCS, SAC
from spinemri.canal.levels import UNKNOWN_LEVEL, refined
from spinemri.canal.norms import Norms
from spinemri.cord.levels import row_point
from spinemri.corrections.edits import DECISIONS, SPINE_PARTS, Edits
from spinemri.corrections.merge import merge
from spinemri.corrections.names import head_to_foot, relabelled, renamed, renamed_row, shifting
from spinemri.corrections.view import View, row_reasons
from spinemri.errors import InputError
from spinemri.geometry import Volume, transformed
from spinemri.results.result import CANAL_PREFIX, Result, Table, level_of
from spinemri.results.review import mark_numbering, reasons_of, with_reasons
from spinemri.sagittal.disc_planes import disc_planes
from spinemri.sagittal.numbering import UNCERTAIN_NUMBERING
from spinemri.study.demographics import Demographics

SAME_DISC_MM = 12.0
REFINEMENTS = 3  # Each moves an outline by up to 1.4 mm, and a brush strays further than a network.


@dataclass
class Notes:
    """What one run said about the study as a whole."""

    parts: int
    review: list[str]
    skipped: list[str]


@dataclass(eq=False)
class Draft:
    automatic: Result = field(default_factory=Result)
    notes: list[Notes] = field(default_factory=list)
    numbering_in_doubt: bool = False
    edits: Edits = field(default_factory=Edits)
    norms: Norms | None = None
    patient: Demographics = field(default_factory=Demographics)

    def __post_init__(self) -> None:
        self.view = View(self.automatic, self.edits)

    @property
    def result(self) -> Result:
        result = self.view.result()
        result.review = list(dict.fromkeys(self.general_reasons + result.review))
        result.skipped = list(dict.fromkeys(reason for notes in self.notes for reason in notes.skipped))
        if self.numbering_in_doubt and not self._numbering_settled:
            mark_numbering(result)
        if self.norms:
            self.norms.add_to(result, self.patient)
        return result

    @property
    def general_reasons(self) -> list[str]:
        """For review, apart from those of single rows."""
        reasons = dict.fromkeys(reason for notes in self.notes for reason in notes.review)
        return [text for text in reasons if not (self._numbering_settled and text.startswith(UNCERTAIN_NUMBERING))]

    @property
    def _numbering_settled(self) -> bool:
        return bool(self.edits.numbering_checked or self.edits.shift)

    def take(self, new: Result, parts: Parts, only: Collection[str] = ()) -> None:
        """Adds a run of `parts`. The axial levels in `only` were measured where the reader chose."""
        rows = [row for table in new.tables.values() for row in table.rows]
        if Parts.SEGMENT in parts and not self.edits.touch("spine"):
            self.numbering_in_doubt = any(UNCERTAIN_NUMBERING in reasons_of(row) for row in rows)
        for row in rows:
            row |= with_reasons(row, *(reason for reason in reasons_of(row) if reason != UNCERTAIN_NUMBERING))
        new.crop_levels()
        merge(self.automatic, new, parts, self.edits, only)
        for level in only:
            self.edits.drop(CANAL_PREFIX + level)
            self.edits.chosen.add(CANAL_PREFIX + level)
        if not only:
            repeated = set(row_reasons(new))
            general = [reason for reason in new.review if not repeated.issuperset(reason.split("; "))]
            self.notes = [notes for notes in self.notes if Parts(notes.parts) not in parts]
            self.notes.append(Notes(parts.value, general, new.skipped))
        self.__post_init__()

    def set_labels(self, part: str, voxels: np.ndarray) -> bool:
        """On the grid of the part. Returns whether anything changed."""
        first = self.automatic.segmentations[part].labels.voxels
        if np.array_equal(voxels, self.edits.labels.get(part, first)):
            return False
        self.edits.labels[part] = voxels
        if np.array_equal(voxels, first):
            del self.edits.labels[part]
        self.view.forget(part)
        return True

    def set_point(self, part: str, label: str, point: np.ndarray | None) -> None:
        """A landmark of an axial level is put into the plane of its slice."""
        grid = self.automatic.segmentations[part].image.grid
        if point is not None and level_of(part):
            point = grid.to_patient([0, *grid.to_index(point)[1:]])
        self.edits.points.setdefault(part, {})[label] = point
        self.view.forget(part, only_points=True)

    def decide(self, level: str, finding: str, decision: str | None) -> None:
        rows = self.automatic.tables["findings"].rows if "findings" in self.automatic.tables else []
        if not any((row["level"], row["finding"]) == (level, finding) for row in rows):
            raise InputError(f"there is no finding '{finding}' at {level}")
        if decision and decision not in DECISIONS:
            raise InputError(f"a finding can be {' or '.join(DECISIONS)}")
        self.edits.decisions.pop(f"{level} {finding}", None)
        self.edits.decisions |= {f"{level} {finding}": decision} if decision else {}

    def refine(self, part: str) -> None:
        """Contour evolution, from the outlines as they stand."""
        outlines = self.view.outlines(part)
        before = outlines.on_image()
        if not all((before.voxels == region).any() for region in (DISC, SAC)):
            raise InputError("contour evolution needs a disc and a thecal sac on the slice")
        self.require_images(part)
        voxels = outlines.labels.voxels.copy()
        on_slice = replace(outlines, labels=Volume(voxels, outlines.labels.grid)).on_image()
        for _ in range(REFINEMENTS):
            on_slice.voxels[:] = refined(on_slice, outlines.image)[0].voxels
        self.set_labels(part, voxels)

    def renumber(self, shift: int) -> None:
        """By whole vertebrae: by 1, L4 becomes L5. The cascade's discs follow only if it agreed with the numbering."""
        if not self.automatic.segmentations.keys() & {"spine", "discs"}:
            raise InputError("there are no levels to renumber")
        self._shift(shift, shift if self._cascade_agrees() else 0)

    def _shift(self, shift: int, cascade_shift: int) -> None:
        rename = shifting(shift)
        segments = {"spine": rename, "findings": rename, "discs": shifting(cascade_shift)}
        automatic, edited = renamed(self.automatic, rename, segments), self.edits.labels
        labels = {name: relabelled(edited[name], segments[name]) for name in edited.keys() & {"spine", "discs"}}
        self.notes = [replace(notes, review=list(map(rename, notes.review))) for notes in self.notes]
        self.automatic, self.edits.shift = automatic, self.edits.shift + shift
        self.edits.cascade_shift += cascade_shift
        self.edits.labels |= labels
        self.edits.rename(rename)
        self.__post_init__()

    def name_level(self, old: str, new: str) -> None:
        """Gives an axial level another disc's name."""
        if new not in DISCS:
            raise InputError(f"'{new}' is not a disc's name, such as L4-L5")
        if CANAL_PREFIX + old not in self.automatic.segmentations:
            raise InputError(f"no slice has been measured as {old}")
        if CANAL_PREFIX + new in self.automatic.segmentations:
            raise InputError(f"another slice has been measured as {new}")
        names = {CANAL_PREFIX + old: CANAL_PREFIX + new}
        table = self.automatic.tables["canal"]
        rows = {row["level"]: row for row in table.rows}
        row = renamed_row(rows.pop(old), lambda _: new)
        rows[new] = with_reasons(row, *(reason for reason in reasons_of(row) if reason != UNKNOWN_LEVEL))
        self.automatic = renamed(self.automatic, lambda name: names.get(name, name), {})
        self.automatic.tables["canal"] = Table(table.columns, [rows[name] for name in sorted(rows, key=head_to_foot)])
        self.edits.rename(lambda name: names.get(name, name))
        self.edits.chosen.add(CANAL_PREFIX + new)
        self.__post_init__()

    def reset(self, part: str, keep_centreline: bool = False) -> None:
        """Back to the automatic values. For the spine, that includes the numbering and the decisions."""
        if part in SPINE_PARTS:
            self._shift(-self.edits.shift, -self.edits.cascade_shift)
            self.edits.decisions, self.edits.numbering_checked = {}, False
        if part == "cord" and not keep_centreline:
            self.edits.centreline = None
        for name in SPINE_PARTS if part in SPINE_PARTS else (part,):
            self.edits.drop(name)
        self.__post_init__()

    def move(self, name: str, matrix: np.ndarray) -> None:
        """A part with all its points, as when its volume is put under a transform."""
        part = self.automatic.segmentations[name]
        part.labels, part.image = (Volume(item.voxels, item.grid.moved(matrix)) for item in (part.labels, part.image))
        part.whole = part.whole and part.whole.moved(matrix)
        for points in (self.automatic.landmarks.get(name, {}), self.edits.points.get(name, {})):
            points.update({label: transformed(matrix, point) for label, point in points.items() if point is not None})
        if name == "cord":
            for row in self.automatic.tables["cord"].rows:
                row |= zip(("x_mm", "y_mm", "z_mm"), transformed(matrix, row_point(row)).tolist(), strict=True)
            if self.edits.centreline is not None:
                self.edits.centreline = transformed(matrix, self.edits.centreline)
        self.view.forget(name)

    def require_images(self, *parts: str) -> None:
        if blank := [name for name in parts if not self.automatic.segmentations[name].image.voxels.any()]:
            raise InputError(f"the image under {blank[0]} is not loaded, or has been moved or changed")

    def _cascade_agrees(self) -> bool:
        if not self.automatic.segmentations.keys() >= {"spine", "discs"}:
            return True
        centres = {disc.level: disc.centre for disc in self.view.discs()}
        found = (disc for disc in disc_planes(self.view.outlines("discs").on_image()) if disc.level in centres)
        return all(np.linalg.norm((disc.centre - centres[disc.level])[1:]) < SAME_DISC_MM for disc in found)
