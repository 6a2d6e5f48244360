"""The T2-to-T1 transform from SlicerElastix, in place of the built-in registration."""

from pathlib import Path
from subprocess import CalledProcessError
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from spinemri.errors import InputError
from spinemri.geometry import Grid, Plane, Volume
from spinemri.scene.studies import SceneStudy
from spinemri.scene.volumes import add_volume, fitted_affine
from spinemri.study.series import Contrast, Stack

# Its own rigid preset centres the images on each other, which discards the scanner's alignment.
PARAMETERS = Path(__file__).with_name("elastix-rigid.txt")
SAME_SLAB_MM = 10.0
MIN_SLICES = 4


class Registration:
    def __init__(self) -> None:
        try:
            from Elastix import ElastixLogic
        except ModuleNotFoundError:
            raise InputError(_("install the SlicerElastix extension in the Extensions Manager first")) from None
        self._logic: Any = ElastixLogic()
        self._logic.logCallback = None
        self._cancelled = False

    def cancel(self) -> None:
        """It handles events while it runs, and afterwards cannot tell that it was cancelled."""
        self._cancelled = self._logic.cancelRequested = True

    def run(self, images: SceneStudy) -> None:
        """For each pair of axial stacks at one place."""
        axial = [series for series in images.study.series if series.plane == Plane.AXIAL and not series.localiser]
        pairs = [
            (fixed, series.number, moving)
            for t1 in axial
            for series in axial
            if (t1.contrast, series.contrast) == (Contrast.T1, Contrast.T2)
            for fixed in t1.stacks
            for moving in series.stacks
            if np.linalg.norm(fixed.grid.centre - moving.grid.centre) < SAME_SLAB_MM
        ]
        if not pairs:
            raise InputError(_("Elastix needs an axial T1 and an axial T2 of the same slices"))
        for fixed, number, moving in pairs:
            fixed.registered[number] = self._register(fixed, moving)

    def _register(self, fixed: Stack, moving: Stack) -> np.ndarray:
        """On copies in world coordinates, since it ignores parent transforms."""
        scene = slicer.mrmlScene
        nodes = [
            add_volume(scene, _with_enough_slices(stack.volume()), "SpineMRI registration") for stack in (fixed, moving)
        ]
        nodes.append(transform := scene.AddNewNodeByClass("vtkMRMLTransformNode"))
        for node in nodes:
            node.SetHideFromEditors(True)
        try:
            # As a displacement field, since only newer versions of elastix can write the matrix.
            self._logic.registerVolumes(*nodes[:2], [str(PARAMETERS)], outputTransformNode=transform)
            if self._cancelled:
                raise InputError(_("cancelled"))
            return fitted_affine(transform.GetTransformFromParent(), fixed.grid)
        except CalledProcessError as error:
            raise InputError(_("Elastix could not register the T2 to the T1")) from error
        finally:
            for node in nodes:
                if node.GetScene():
                    scene.RemoveNode(node)


def _with_enough_slices(volume: Volume) -> Volume:
    """The same slab, with each slice split as often as elastix needs."""
    parts, grid = -(-MIN_SLICES // len(volume.voxels)), volume.grid
    voxels, first = volume.voxels.repeat(parts, axis=0), grid.to_patient((0.5 / parts - 0.5, 0, 0))
    return Volume(voxels, Grid.from_steps(voxels.shape, grid.steps / (parts, 1, 1), first))
