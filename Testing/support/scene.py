"""Slicer's real MRML classes and logics, from the slicer-core package."""

import numpy as np
import slicer

from spinemri.analysis.parts import Parts
from spinemri.scene.coordinates import fill, ijk_to_ras, matrix_of
from spinemri.scene.nodes import PART_ATTRIBUTE
from spinemri.scene.run import Engine, Run
from spinemri.scene.studies import SceneStudy
from spinemri.scene.volumes import add_volume
from spinemri.scene.workspace import Workspace


class Application:
    """A scene with the logics that register its node types and load its files."""

    def __init__(self, worker=None):
        self.scene, self.logic = slicer.vtkMRMLScene(), slicer.vtkSlicerApplicationLogic()
        self.logic.SetMRMLScene(self.scene)
        self.segmentations, self.markups = slicer.vtkSlicerSegmentationsModuleLogic(), slicer.vtkSlicerMarkupsLogic()
        self.tables = slicer.vtkSlicerTablesLogic()
        for logic in (self.segmentations, self.markups, self.tables):
            logic.SetMRMLApplicationLogic(self.logic)
            logic.SetMRMLScene(self.scene)
        self.workspace, self._others = worker and Workspace(self.scene, worker), []

    def close(self):
        for application in (self, *self._others):
            application.workspace.close()

    def parts(self, kind):
        return {node.GetAttribute(PART_ATTRIBUTE): node for node in self.scene.GetNodesByClass(kind)}

    def load(self, *volumes):
        return [add_volume(self.scene, volume, "image") for volume in volumes]

    def start(self, parts=Parts.ALL, **options):
        return Run(self.workspace, SceneStudy.of(self.workspace.studies()[-1]), parts, Engine(device="cpu"), **options)

    def transform(self, matrix, *nodes):
        transform = self.scene.AddNewNodeByClass("vtkMRMLTransformNode")
        transform.SetMatrixTransformToParent(matrix_of(matrix))
        for node in nodes:
            node.SetAndObserveTransformNodeID(transform.GetID())
        return transform

    def reopened(self, folder):
        """Another application, with this one's scene saved and loaded."""
        self._others.append(other := Application(self.workspace.worker))
        assert self.scene.WriteToMRB(str(folder / "scene.mrb"))
        assert other.logic.OpenSlicerDataBundle(str(folder / "scene.mrb"), str(folder))
        other.workspace.reopen()
        return other


def paint(node, name, mask, grid, erase=False, over_others=True):
    """Through the logic that the Segment Editor's effects use."""
    brush, logic = slicer.vtkOrientedImageData(), slicer.vtkSlicerSegmentationsModuleLogic
    fill(brush, (~mask if erase else mask).astype(np.uint8))
    brush.SetImageToWorldMatrix(ijk_to_ras(grid))
    others = [key for key in node.GetSegmentation().GetSegmentIDs() if key != name and over_others and not erase]
    if not (over_others or erase):
        node.GetSegmentation().SeparateSegmentLabelmap(name)
    mode = logic.MODE_MERGE_MIN if erase else logic.MODE_MERGE_MASK
    assert logic.SetBinaryLabelmapToSegment(brush, node, name, mode, brush.GetExtent(), False, others)
