"""What the modules' Logic classes do, with no widget. Slicer loads it at start, so each method has its own imports."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import slicer
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from spinemri.errors import InputError, writing
from spinemri.gui import packages
from spinemri.gui.parameters import Parameters

if TYPE_CHECKING:
    from spinemri.cohort.records import Outcome
    from spinemri.gui.elastix import Registration
    from spinemri.scene.case import Case
    from spinemri.scene.cohort_review import CohortReview
    from spinemri.scene.run import ChosenSlices, Run
    from spinemri.scene.studies import Volumes
    from spinemri.study.reader import Inputs, PathLike
    from spinemri.study.series import Study


class ModuleLogic(ScriptedLoadableModuleLogic):
    """Each method raises InputError, with a message for the user, for input that cannot be used."""

    methods: tuple[str, ...]  # As `spinemri batch --methods` names them.

    def __init__(self) -> None:
        super().__init__()
        self.moduleName = "SpineMRI"  # Names the one parameter node.
        packages.ensure()
        from spinemri.gui import application

        self._application, self.workspace = application, application.workspace()
        application.reopen()

    def getParameterNode(self) -> Any:
        return cast(Any, Parameters)(super().getParameterNode())

    def study(self) -> list[slicer.vtkMRMLScalarVolumeNode]:
        """The volumes of the study that is chosen in the panels, or else of the one loaded last."""
        studies, chosen = self.workspace.studies(), self.getParameterNode().volume
        return next((volumes for volumes in studies if chosen in volumes), studies[-1] if studies else [])

    def volumes(self) -> list[slicer.vtkMRMLScalarVolumeNode]:
        """Those of `study` that the user has not left out."""
        left_out = list(self.getParameterNode().leftOut)
        return [node for node in self.study() if node not in left_out]

    def case(self) -> Case | None:
        """The result of `study`, if it has one."""
        return self.workspace.case_of(self.study())

    def load(self, inputs: Inputs, name: str = "Study") -> list[slicer.vtkMRMLScalarVolumeNode]:
        """DICOM folders or volume files, as the command line reads them. The study becomes the chosen one."""
        from spinemri.scene.studies import add_study

        volumes = add_study(slicer.mrmlScene, _read(inputs), name)
        if not volumes:
            raise InputError("no usable series: the study holds only localisers")
        self.getParameterNode().volume = volumes[0]
        return volumes

    def load_demo(self) -> list[slicer.vtkMRMLScalarVolumeNode]:
        from spinemri.demo import demo_files

        return self.load(demo_files(), "SpineMRI demo (synthetic)")

    def apply(self, volumes: Volumes | None = None, **options: Any) -> Case:
        """`start`, and wait for the result."""
        return self.start(volumes, **options).wait()

    def start(
        self, volumes: Volumes | None = None, slices: ChosenSlices | None = None, elastix: Registration | bool = False
    ) -> Run:
        """Whatever has been corrected is kept."""
        from spinemri.analysis.parts import Parts
        from spinemri.gui.dicom_volumes import patient_of, tag_series
        from spinemri.gui.elastix import Registration
        from spinemri.scene.run import Run
        from spinemri.scene.studies import SceneStudy

        volumes = self.volumes() if volumes is None else list(volumes)
        tag_series(volumes)
        images, norms = SceneStudy.of(volumes), self._application.norms() if "canal" in self.methods else None
        images.study.demographics = patient_of(volumes)
        if elastix:
            if case := self.workspace.case_of(volumes):
                images.take_contrasts(case.result)
            (Registration() if elastix is True else elastix).run(images)
        return Run(self.workspace, images, Parts.named(self.methods), self._application.engine(), norms, slices)

    def export(
        self, case: Case, folder: PathLike, overwrite: bool = False, identify: bool = False, dicom: bool = False
    ) -> None:
        """The command line's result folder, with the corrections."""
        from spinemri.corrections.folders import write_draft
        from spinemri.results.folder import Extras

        case.read_edits()
        files = _dicom_study(case) if identify or dicom else None
        write_draft(case.draft, Path(folder), overwrite, Extras(True, identify, dicom), files)

    def write_report(self, case: Case, path: PathLike, identify: bool = False) -> None:
        from spinemri.corrections.folders import finished
        from spinemri.results.picture import draw_pictures
        from spinemri.results.report import report_html

        case.read_edits()
        result = finished(case.draft, _dicom_study(case) if identify else None)
        page = report_html(result, draw_pictures(result), identify)
        with writing("the report"):
            Path(path).write_text(page, encoding="utf-8")

    def open(self, folder: PathLike, study: Inputs | None = None) -> Case:
        """A result folder, on the files of its `study` or else on the loaded study that it was made from."""
        from spinemri.corrections.folders import OtherImagesError, read_draft
        from spinemri.gui.dicom_volumes import patient_of, tag_series

        if study is not None:
            read_draft(Path(folder), _read(study))  # Nothing is loaded for a folder that does not belong to it.
        failure = OtherImagesError("load the study that the result was made from")
        for volumes in [self.load(study)] if study is not None else [self.volumes(), *self.workspace.studies()]:
            try:
                tag_series(volumes)
                if volumes:
                    case = self.workspace.open_folder(Path(folder), volumes)
                    case.set_norms(self._application.norms(), patient_of(volumes))
                    self.getParameterNode().volume = volumes[0]
                    return case
            except OtherImagesError as error:
                failure = error
        raise failure

    def batch(self, root: Inputs, output: PathLike, methods: str | Sequence[str] = (), **options: Any) -> list[Outcome]:
        """`spinemri batch`, by default with this module's methods. Run again, it carries on."""
        from spinemri import api

        application = self._application
        settings = {"models": application.setting(application.MODELS), "norms": application.setting(application.NORMS)}
        with _progress_dialog(_("Analysing studies")) as progress:
            options = {
                **{key: path for key, path in settings.items() if path},
                "device": "auto",
                "progress": progress,
            } | options
            return api.batch(root, output, methods or self.methods, **options)

    def review(self, output: PathLike, root: Inputs) -> CohortReview:
        """To step through a batch. `root` is what the batch was run on."""
        from spinemri.cohort.corrected import BatchFolder
        from spinemri.scene.cohort_review import CohortReview
        from spinemri.study.reader import as_paths

        with _progress_dialog(_("Looking for studies")) as progress:
            batch = BatchFolder(Path(output), as_paths(root), progress)
        self.workspace.close_review()
        self.workspace.review = CohortReview(self.workspace, batch, self._application.norms())
        return self.workspace.review


def _read(inputs: Inputs) -> Study:
    from spinemri.study.reader import read_study

    return read_study(inputs)


def _dicom_study(case: Case) -> Study:
    from spinemri.gui.dicom_volumes import files_of

    if not (files := files_of(case.volumes)):
        raise InputError(_("DICOM objects and the patient's name need the study's DICOM files"))
    return _read(files)


@contextmanager
def _progress_dialog(title: str) -> Iterator[Callable[[int, int], None]]:
    """Slicer logs a text bar as errors, and freezes unless it gets to handle events."""
    dialog = slicer.util.createProgressDialog(windowTitle="SpineMRI", labelText=title, maximum=0, autoClose=False)
    dialog.setModal(True)

    def progress(done: int, total: int) -> None:
        dialog.maximum, dialog.value = total, done
        slicer.app.processEvents()
        if dialog.wasCanceled:
            raise InputError(_("cancelled: run it again to go on"))

    try:
        yield progress
    finally:
        dialog.close()
        dialog.deleteLater()
