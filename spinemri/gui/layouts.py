"""A view layout for each module. Most of a lumbar MRI has no coronal picture, and a spine needs a tall view."""

from enum import IntEnum

import qt
import slicer

_RED, _YELLOW = (
    f'<view class="vtkMRMLSliceNode" singletontag="{name}"><property name="orientation" action="default">{plane}'
    f'</property><property name="viewlabel" action="default">{name[0]}</property>'
    f'<property name="viewcolor" action="default">{colour}</property></view>'
    for name, plane, colour in (("Red", "Axial", "#F34A33"), ("Yellow", "Sagittal", "#EDD54C"))
)
_3D, _PLOT = (
    f'<view class="vtkMRML{kind}Node" singletontag="{tag}"><property name="viewlabel" action="default">{tag[0]}'
    "</property></view>"
    for kind, tag in (("View", "1"), ("PlotView", "PlotView1"))
)


class Layout(IntEnum):
    """Saved scenes hold these numbers."""

    SPINE, CANAL, CORD = range(7461, 7464)


def register_layouts() -> None:
    def split(direction: str, first: str, share: int, second: str) -> str:
        items = f'<item splitSize="{share}0">{first}</item><item splitSize="{100 - share}0">{second}</item>'
        return f'<layout type="{direction}" split="true">{items}</layout>'

    node = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode")
    if node and not node.IsLayoutDescription(Layout.SPINE):
        node.AddLayoutDescription(Layout.SPINE, split("horizontal", _YELLOW, 50, split("vertical", _RED, 50, _3D)))
        node.AddLayoutDescription(Layout.CANAL, split("horizontal", _YELLOW, 33, _RED))
        node.AddLayoutDescription(Layout.CORD, split("horizontal", _YELLOW, 45, split("vertical", _RED, 50, _PLOT)))


def use_layout(layout: Layout, from_default: bool) -> bool:
    """In place of another module's, or of Slicer's default; one that the user picked stays. True if it changed."""
    manager, kinds = slicer.app.layoutManager(), slicer.vtkMRMLLayoutNode
    defaults = (kinds.SlicerLayoutInitialView, kinds.SlicerLayoutFourUpView, kinds.SlicerLayoutConventionalView)
    if manager and manager.layout != layout and manager.layout in (*Layout, *(defaults if from_default else ())):
        manager.setLayout(int(layout))
        slicer.app.processEvents(qt.QEventLoop.ExcludeUserInputEvents)  # The views take their new sizes.
        return True
    return False
