"""Takes the slice views to a place, in the plane of the image there. Axial images go to Red, sagittal to Yellow."""

import numpy as np
import slicer

from spinemri.geometry import Grid, Plane, Volume, transformed, unit
from spinemri.scene import styles
from spinemri.scene.coordinates import FLIP, matrix_of, placement
from spinemri.scene.studies import SeriesTag, Volumes
from spinemri.scene.volumes import local_grid
from spinemri.study.series import Contrast, Stack

AXIAL, SAGITTAL, CORONAL = styles.AXIAL_VIEW, styles.SAGITTAL_VIEW, "Green"
AXIAL_VIEW_MM = 100.0
MAX_OFFSET_MM = 8.0


def show_plane(
    view: str, volume: slicer.vtkMRMLVolumeNode | None, grid: Grid, point: np.ndarray, size_mm: float | None = None
) -> None:
    """The slice of `grid` nearest to `point`, centred there. `grid` is in its usual view."""
    if not (logic := slicer.app.applicationLogic().GetSliceLogicByLayoutName(view)):
        return
    if volume:
        logic.GetSliceCompositeNode().SetBackgroundVolumeID(volume.GetID())
    index = grid.to_index(point)
    index[0] = np.clip(round(index[0]), 0, grid.shape[0] - 1)
    right = grid.directions[:, 2]
    up = unit((grid.directions[:, 1] @ right) * right - grid.directions[:, 1])
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, up, np.cross(right, up), grid.to_patient(index)])
    node = logic.GetSliceNode()
    was_modifying = node.StartModify()
    node.GetSliceToRAS().DeepCopy(matrix_of(FLIP @ pose))
    node.SetXYZOrigin(0, 0, 0)
    if size_mm:
        width, height, depth = node.GetFieldOfView()
        scale = size_mm / (height if view == SAGITTAL else min(width, height))
        node.SetFieldOfView(width * scale, height * scale, depth)
    node.UpdateMatrices()
    node.EndModify(was_modifying)


def show_volumes(volumes: Volumes) -> None:
    """The first of each plane, before there is a result."""
    for node in reversed(volumes):
        stack = _outline(node)
        if view := {Plane.AXIAL: AXIAL, Plane.SAGITTAL: SAGITTAL}.get(stack.plane):
            grid = Volume.blank(stack.grid).viewed(stack.plane).grid
            show_plane(view, node, grid, grid.centre, grid.spacing[1] * grid.shape[1])


def nearest_axial(volumes: Volumes, point: np.ndarray) -> tuple[slicer.vtkMRMLScalarVolumeNode, Grid] | None:
    """The volume with the axial slice nearest to a point, and its grid. The series in view is preferred, then T2."""
    shown, choices = in_axial_view()[0], []
    for node in volumes:
        grid, tag = _outline(node).grid, SeriesTag.of(node)
        if Plane.with_normal(grid.normal) == Plane.AXIAL and not (tag and tag.localiser):
            place = grid.to_index(point)[0]
            offset = abs(place - np.clip(round(place), 0, grid.shape[0] - 1)) * grid.spacing[0]
            same_series = shown is not None and (node is shown or (tag and tag == SeriesTag.of(shown)))
            cost = offset + (0 if same_series else 2 if tag and tag.contrast == Contrast.T2 else 4)
            choices += [(cost, node, Volume.blank(grid).viewed(Plane.AXIAL).grid)] if offset < MAX_OFFSET_MM else []
    return min(choices, key=lambda choice: choice[0])[1:] if choices else None


def show_nearest_axial(volumes: Volumes, point: np.ndarray) -> None:
    if nearest := nearest_axial(volumes, point):
        show_plane(AXIAL, *nearest, point, AXIAL_VIEW_MM)


def clear_views_of(volumes: Volumes) -> None:
    """Another patient's image must not stay in a view that this one has no image for."""
    for node in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
        if node.GetBackgroundVolumeID() in [volume.GetID() for volume in volumes]:
            node.SetBackgroundVolumeID(None)


def show_crossing(volume: slicer.vtkMRMLVolumeNode | None, point: np.ndarray) -> None:
    """In the coronal view, which would otherwise stay on some other volume."""
    grid = Grid.from_steps((1, 1, 1), Plane.CORONAL.directions, point)
    show_plane(CORONAL, volume, grid, point, 220)


def _outline(node: slicer.vtkMRMLScalarVolumeNode) -> Stack:
    return Stack.from_volume(Volume.blank(local_grid(node).moved(placement(node))))


def in_axial_view() -> tuple[slicer.vtkMRMLVolumeNode | None, np.ndarray]:
    """Its volume, and the LPS point at its centre."""
    logic = slicer.app.applicationLogic().GetSliceLogicByLayoutName(AXIAL)
    node = logic.GetSliceNode()
    centre = node.GetXYToRAS().MultiplyPoint([*(size / 2 for size in node.GetDimensions()[:2]), 0, 1])
    return logic.GetBackgroundLayer().GetVolumeNode(), transformed(FLIP, centre[:3])


def start_placing(node: slicer.vtkMRMLMarkupsNode, repeatedly: bool) -> None:
    slicer.modules.markups.logic().SetActiveList(node)
    interaction = slicer.app.applicationLogic().GetInteractionNode()
    interaction.SetPlaceModePersistence(repeatedly)
    interaction.SetCurrentInteractionMode(interaction.Place)


def show_only_in(node: slicer.vtkMRMLDisplayableNode, view: str | None) -> None:
    """None is every view."""
    display, wanted = node.GetDisplayNode(), [f"vtkMRMLSliceNode{view}"] if view else []
    if list(display.GetViewNodeIDs()) != wanted:
        display.SetViewNodeIDs(wanted)


def show_in_3d(node: slicer.vtkMRMLSegmentationNode) -> None:
    """From the patient's left. The camera is left alone once the surfaces are there."""
    surface = slicer.vtkSegmentationConverter.GetClosedSurfaceRepresentationName()
    if not node.GetScene() or node.GetSegmentation().ContainsRepresentation(surface):
        return
    node.CreateClosedSurfaceRepresentation()
    node.GetRASBounds(bounds := [0.0] * 6)
    layout = slicer.app.layoutManager()
    if layout and layout.threeDViewCount and bounds[0] < bounds[1]:
        camera, centre = layout.threeDWidget(0).threeDView().cameraNode(), np.reshape(bounds, (3, 2)).mean(1)
        layout.threeDWidget(0).threeDView().resetFocalPoint()  # Puts the box around it.
        camera.SetFocalPoint(centre)
        camera.SetPosition(centre + (bounds[5] - bounds[4]) * np.array([-2.2, 0.7, 0]))
        camera.SetViewUp(0, 0, 1)
        camera.ResetClippingRange()
