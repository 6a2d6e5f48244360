"""What a user has chosen in the panels. One node serves all three, so they show the same study."""

from slicer import vtkMRMLScalarVolumeNode
from slicer.parameterNodeWrapper import parameterNodeWrapper


@parameterNodeWrapper
class Parameters:
    volume: vtkMRMLScalarVolumeNode  # Any volume of the chosen study.
    leftOut: list[vtkMRMLScalarVolumeNode]
    hiddenPrompts: list[str]
    useElastix: bool = False
