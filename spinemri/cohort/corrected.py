"""A finished batch, whose studies a reader corrects one at a time."""

from collections.abc import Callable, Sequence
from pathlib import Path

from spinemri.cohort.batch import SETTINGS, locked, read_settings, studies_of
from spinemri.cohort.summary import read_cohort, study_review, update_summaries
from spinemri.corrections.draft import Draft
from spinemri.corrections.folders import write_draft
from spinemri.errors import InputError, reading
from spinemri.results.folder import Extras
from spinemri.study.reader import dicom_files_in, read_study
from spinemri.study.series import Study


class BatchFolder:
    """A result holds no paths, so `root` is what the batch was given: a folder, a list file or a list."""

    def __init__(
        self, output: Path, root: Path | Sequence[Path], progress: Callable[[int, int], None] | None = None
    ) -> None:
        self.output = output.resolve()
        with reading(f"the batch's {SETTINGS}"):
            settings = read_settings(output)
            self._extras = Extras(True, settings["identify"], settings["dicom"])
        self._found = {study.folder: study for study in studies_of(root, self.output, progress)}
        done = [(not study_review(rows), outcome) for outcome, rows in read_cohort(output) if outcome.status == "ok"]
        # Those that need review come first.
        self.studies = [outcome for _, outcome in sorted(done, key=lambda pair: pair[0])]
        if not any(outcome.folder in self._found for outcome in self.studies):
            raise InputError("none of the batch's studies is there: choose what the batch was run on")

    def study(self, folder: str) -> Study:
        if not (found := self._found.get(folder)):
            raise InputError("the images of this study are no longer where the batch found them")
        return read_study([*map(Path, found.inputs), *dicom_files_in(found.dicom_folders)])

    def save(self, folder: str, draft: Draft) -> None:
        """Rewrites the study's folder, its rows in `cohort.csv` and its place in the index."""
        with locked(self.output):
            files = self.study(folder) if self._extras.identify or self._extras.dicom else None
            write_draft(draft, self.output / folder, True, self._extras, files)
            update_summaries(self.output, folder)
