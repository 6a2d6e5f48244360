"""How a new node of each role looks, and what a user may do to it."""

import slicer

from spinemri.canal import measure
from spinemri.results.result import level_of
from spinemri.scene.nodes import Role

AXIAL_VIEW, SAGITTAL_VIEW = "Red", "Yellow"
LINES = dict(zip((Role.LEFT_FORAMEN, Role.RIGHT_FORAMEN, Role.AP_DIAMETER), measure.LINES.values(), strict=True))
_DERIVED = (*LINES, Role.LEVEL_NAMES)
_WHITE, _RED, _BLUE, _GREEN, _YELLOW = (1, 1, 1), (1, 0.4, 0.4), (0.1, 0.31, 0.61), (0.35, 0.62, 0.35), (1, 0.9, 0.3)


def style(node: slicer.vtkMRMLNode, role: Role) -> None:
    if role == Role.SEGMENTS:
        node.GetDisplayNode().SetOpacity2DFill(0.12)
        node.GetDisplayNode().SetSliceIntersectionThickness(2)
        # Surface nets take a fraction of the default method's time, and smooth thick slices better.
        for parameter in ("Conversion method", "SurfaceNets smoothing"):
            node.GetSegmentation().SetConversionParameter(parameter, "1")
    elif node.IsA("vtkMRMLMarkupsNode"):
        node.SetLocked(role in _DERIVED)
        node.SetFixedNumberOfControlPoints(role == Role.LANDMARKS)
    elif node.IsA("vtkMRMLTableNode"):
        node.SetLocked(True)
    elif role == Role.PLOT:
        node.SetTitleVisibility(False)
        node.SetXAxisTitle("Along the cord, from head to foot (mm)")
        node.SetYAxisTitle("Cord area (mm2)")
    else:
        node.SetPlotType(node.PlotTypeScatter)
        node.SetMarkerStyle(node.MarkerStyleNone)
        node.SetLineStyle(node.LineStyleSolid if role == Role.AREA else node.LineStyleDash)
        node.SetColor(*_BLUE if role == Role.AREA else _GREEN)


def markups_display(part: str, role: Role) -> slicer.vtkMRMLMarkupsDisplayNode | None:
    """None for a role that is not one of markups."""
    if role not in (*_DERIVED, Role.LANDMARKS, Role.CENTRELINE):
        return None
    display = slicer.vtkMRMLMarkupsDisplayNode()
    if part != "cord":
        display.AddViewNodeID(f"vtkMRMLSliceNode{AXIAL_VIEW if level_of(part) else SAGITTAL_VIEW}")
    display.SetSelectedColor(*{Role.LANDMARKS: _RED, Role.CENTRELINE: _YELLOW}.get(role, _WHITE))
    display.SetGlyphScale(0.1 if role in _DERIVED else 1.6)
    display.SetTextScale(3.2 if role == Role.LEVEL_NAMES else 2.6)
    display.SetPointLabelsVisibility(role in (Role.LANDMARKS, Role.LEVEL_NAMES))
    display.SetPropertiesLabelVisibility(False)
    display.SetCurveLineSizeMode(display.UseLineDiameter)
    display.SetLineDiameter(0.6 if role == Role.CENTRELINE else 0.35)
    display.SetVisibility3D(role == Role.CENTRELINE)
    display.SetSliceProjection(role == Role.LEVEL_NAMES)  # So that they show on every sagittal slice.
    display.SetSliceProjectionOpacity(1)
    return display
