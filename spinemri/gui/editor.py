"""Slicer's Segment Editor, inside a panel."""

from typing import Any

import ctk
import slicer

from spinemri.scene.segments import OURS

EFFECTS = ("Paint", "Draw", "Erase", "Scissors", "Smoothing", "Islands")
UNDO_STATES = 20


class Editor:
    """Made when its section is first opened, since that takes a moment."""

    def __init__(self, section: ctk.ctkCollapsibleButton, name: str) -> None:
        self._section, self._name = section, name
        self._nodes: tuple[Any, Any] = (None, None)
        self._entered = self._listening = False
        self.widget: Any = None
        section.connect("contentsCollapsed(bool)", lambda _collapsed: self._update())

    def edit(self, segmentation: slicer.vtkMRMLSegmentationNode | None, volume: slicer.vtkMRMLNode | None) -> None:
        if (segmentation, volume) != self._nodes:
            self._nodes = (segmentation, volume)
            self._update()

    def set_entered(self, entered: bool) -> None:
        self._entered = entered
        self._update()

    def select(self, name: str) -> None:
        if self._listening and (key := self._nodes[0].GetSegmentation().GetSegmentIdBySegmentName(name)):
            self.widget.setCurrentSegmentID(key)

    def remember(self) -> None:
        """So that Undo takes back what the panel is about to do."""
        if self._listening:
            self.widget.saveStateForUndo()

    def _update(self) -> None:
        segmentation, volume = self._nodes
        active = bool(self._entered and segmentation and not self._section.collapsed)
        if active:
            self.widget = self.widget or self._build()
            self._attach()
            self.widget.setSegmentationNode(segmentation)
            self.widget.setSourceVolumeNode(volume)
            if not self._listening:
                self.widget.installKeyboardShortcuts()
        elif self._listening:
            self.widget.setActiveEffect(None)
            self.widget.uninstallKeyboardShortcuts()
            self.widget.removeViewObservations()
        if self.widget and not segmentation and self.widget.mrmlSegmentEditorNode():
            self.widget.setSegmentationNode(None)
        self._listening = active

    def _build(self) -> Any:
        widget = slicer.qMRMLSegmentEditorWidget()
        widget.setMaximumNumberOfUndoStates(UNDO_STATES)
        widget.segmentationNodeSelectorVisible = widget.sourceVolumeNodeSelectorVisible = False
        widget.switchToSegmentationsButtonVisible = widget.autoShowSourceVolumeNode = False
        widget.setEffectNameOrder(EFFECTS)
        widget.unorderedEffectsVisible = False
        widget.setMRMLScene(slicer.mrmlScene)
        widget.connect("currentSegmentIDChanged(QString)", self._spare_neighbours)
        self._section.layout().addWidget(widget)
        return widget

    def _spare_neighbours(self, key: str) -> None:
        """A segment that the user added, a lesion say, lies over the others instead of eating into them."""
        node, segmentation = self.widget.mrmlSegmentEditorNode(), self._nodes[0]
        if node and segmentation and (segment := segmentation.GetSegmentation().GetSegment(key)):
            node.SetOverwriteMode(node.OverwriteAllSegments if segment.HasTag(OURS) else node.OverwriteNone)

    def _attach(self) -> None:
        scene, kind = slicer.mrmlScene, "vtkMRMLSegmentEditorNode"
        if not (node := scene.GetSingletonNode(self._name, kind)):
            node = slicer.vtkMRMLSegmentEditorNode()
            node.SetSingletonTag(self._name)
            node = scene.AddNode(node)
        if self.widget.mrmlSegmentEditorNode() is not node:
            self.widget.setMRMLSegmentEditorNode(node)
