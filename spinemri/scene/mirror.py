"""The nodes that show one study's Draft. A text node, the record, refers to them all and stores the Draft."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import slicer

from spinemri.anatomy import AXIAL_LABELS, CORD_LABELS
from spinemri.canal.landmarks import LANDMARKS
from spinemri.corrections.draft import Draft
from spinemri.corrections.names import Rename, label_values
from spinemri.results.result import Result, Segmentation, Table, level_of
from spinemri.scene import derived
from spinemri.scene.coordinates import linear_parent
from spinemri.scene.markups import SAME_POINT_MM, Labelled, write_points
from spinemri.scene.nodes import PART_ATTRIBUTE, ROLE_ATTRIBUTE, Role, add_node, node_name, remove_node
from spinemri.scene.segments import (
    copy_own_segments,
    has_geometry,
    own_segments,
    read_labels,
    world_grid,
    write_segments,
)
from spinemri.scene.styles import LINES, markups_display, style
from spinemri.scene.tables import write_table

SHOWN = "shown"  # The record's reference to each node.
SUFFIX_ATTRIBUTE = "SpineMRI.Suffix"  # Slicer names files after nodes, so two studies' nodes must differ in name.
SOURCE = slicer.vtkMRMLSegmentationNode.GetReferenceImageGeometryReferenceRole()
MAX_LEVELS_AT_ONCE = 8  # Without names there is one for each slice, and Slicer slows with every markup.
_PLOTTED = {Role.AREA: "cord_area_mm2", Role.NORMAL_LOW: "low_mm2", Role.NORMAL_HIGH: "high_mm2"}

Key = tuple[str, Role]


def referenced(node: slicer.vtkMRMLNode, role: str) -> list[slicer.vtkMRMLNode]:
    nodes = (node.GetNthNodeReference(role, index) for index in range(node.GetNumberOfNodeReferences(role)))
    return [node for node in nodes if node and node.GetScene()]


class Mirror:
    def __init__(self, record: slicer.vtkMRMLTextNode, watch: Callable[[Key, slicer.vtkMRMLNode], None]) -> None:
        self._record, self._scene, self.watch = record, record.GetScene(), watch
        self.nodes: dict[Key, slicer.vtkMRMLNode] = {}
        self.sources: dict[str, slicer.vtkMRMLScalarVolumeNode] = {}  # The volume that each part lies on.
        self._tables: dict[Key, Table] = {}
        self._named_on: np.ndarray | None = None
        for node in referenced(record, SHOWN):
            if node.IsA("vtkMRMLSegmentationNode") and not has_geometry(node):
                continue  # Its file was missing, which is not the same as every outline erased.
            self.nodes[key := (node.GetAttribute(PART_ATTRIBUTE), Role[node.GetAttribute(ROLE_ATTRIBUTE)])] = node
            watch(key, node)
            if key[1] == Role.SEGMENTS:
                self.sources[key[0]] = node.GetNodeReference(SOURCE)

    def source(self, part: str) -> slicer.vtkMRMLScalarVolumeNode | None:
        return node if (node := self.sources.get(part)) and node.GetScene() else None

    def rename(self, rename: Rename) -> None:
        self.nodes = {(rename(part), role): node for (part, role), node in self.nodes.items()}
        self.sources = {rename(part): node for part, node in self.sources.items()}
        for (part, role), node in self.nodes.items():
            if node.GetAttribute(PART_ATTRIBUTE) != part:
                node.SetAttribute(PART_ATTRIBUTE, part)
                node.SetName(self._name(part, role))

    def rebuild(self, draft: Draft, also: str | None = None) -> None:
        """After a run, a reset or a renaming: adds, replaces and removes nodes until they show the Draft.

        Of many axial levels, only the first, those that have nodes already, and `also` get them.
        """
        result = draft.result
        levels = list(filter(level_of, result.segmentations))
        waiting = set(levels[1:] if len(levels) > MAX_LEVELS_AT_ONCE else ()) - {
            also,
            *(part for part, _ in self.nodes),
        }
        wanted = {*self._points(draft, result), *self._tabled(draft, result)}
        wanted |= {(name, Role.SEGMENTS) for name in result.segmentations}
        wanted = {key for key in wanted if key[0] not in waiting}
        for name, part in result.segmentations.items():
            if name not in waiting:
                self._show_segments(name, part, self.source(name))
        wanted |= {("cord", role) for role in (Role.PLOT, *_PLOTTED)} if "cord" in result.tables else set()
        for key in sorted(wanted - self.nodes.keys()):
            self._add(key, self.source(key[0]))
        for key in self.nodes.keys() - wanted:
            self.discard(key)
        self._tables, self._named_on = {}, None
        self.refresh(draft, result)
        if "cord" in result.tables:
            self._connect_plot(derived.plot_table(result.tables["cord"]))

    def refresh(self, draft: Draft, result: Result, only: str | None = None) -> None:
        """Brings the tables up to date, and the points of one part or of all."""
        for key, points in self._points(draft, result, only).items():
            if node := self.nodes.get(key):
                write_points(node, points)
        for key, table in self._tabled(draft, result).items():
            shown = self._tables.get(key)
            if (node := self.nodes.get(key)) and not (shown and vars(shown) == vars(table)):
                write_table(node, derived.plot_table(table) if key[1] == Role.PLOT_DATA else table)
                self._tables[key] = table

    def rewrite_segments(self, name: str, part: Segmentation) -> None:
        """In place, so that the Segment Editor can undo it."""
        write_segments(self.nodes[name, Role.SEGMENTS], part.labels, _segments(name, part))

    def add_centreline(self) -> slicer.vtkMRMLMarkupsCurveNode:
        key = ("cord", Role.CENTRELINE)
        return self.nodes.get(key) or self._add(key, None)

    def discard(self, key: Key) -> None:
        """A node with segments of the user's own is handed over to them."""
        node = self.nodes.pop(key)
        if key[1] == Role.SEGMENTS and own_segments(node, {}):
            references = range(self._record.GetNumberOfNodeReferences(SHOWN))
            place = next(place for place in references if self._record.GetNthNodeReference(SHOWN, place) is node)
            self._record.RemoveNthNodeReferenceID(SHOWN, place)
            node.SetName(self._scene.GenerateUniqueName(f"{node.GetName()} earlier"))
        else:
            remove_node(node)

    def _show_segments(self, name: str, part: Segmentation, source: slicer.vtkMRMLScalarVolumeNode | None) -> None:
        """A changed part gets a new node, so that no editor's Undo can bring the old outlines back."""
        key, values = (name, Role.SEGMENTS), label_values(name, part)
        if (old := self.nodes.get(key)) and _shows(old, part, values):
            node = old
        else:
            node = self._add(key, source)
            was_modifying = node.StartModify()
            write_segments(node, part.labels, _segments(name, part))
            if old:
                copy_own_segments(old, node, values)
            node.EndModify(was_modifying)
            if old:
                remove_node(old)
        node.SetNodeReferenceID(SOURCE, source and source.GetID())

    def _name(self, part: str, role: Role) -> str:
        return node_name(part, role) + (self._record.GetAttribute(SUFFIX_ATTRIBUTE) or "")

    def _add(self, key: Key, source: slicer.vtkMRMLScalarVolumeNode | None) -> slicer.vtkMRMLNode:
        self.nodes[key] = node = add_node(self._scene, *key, self._name(*key), markups_display(*key))
        style(node, key[1])
        if (parent := linear_parent(source)) and node.IsA("vtkMRMLTransformableNode"):
            node.SetAndObserveTransformNodeID(parent.GetID())
        self._record.AddNodeReferenceID(SHOWN, node.GetID())
        hierarchy = self._scene.GetSubjectHierarchyNode()
        if not node.GetHideFromEditors():
            hierarchy.CreateItem(hierarchy.GetItemParent(hierarchy.GetItemByDataNode(self._record)), node)
        self.watch(key, node)
        return node

    def _points(self, draft: Draft, result: Result, only: str | None = None) -> dict[Key, Sequence[Labelled]]:
        points: dict[Key, Sequence[Labelled]] = {}
        for name, part in result.segmentations.items():
            if only not in (None, name):
                continue
            placed = result.landmarks.get(name, {})
            if level_of(name):
                points[name, Role.LANDMARKS] = [(label, placed.get(label)) for label in LANDMARKS]
                for role, ends in LINES.items():
                    points[name, role] = [(end, placed[end]) for end in ends] if placed.keys() >= set(ends) else []
            elif name == "cord":
                points[name, Role.LANDMARKS] = [("Conus", placed.get("Conus"))]
            elif name == "spine":
                if self._named_on is not part.labels.voxels:
                    self._named_on, self._names = part.labels.voxels, derived.level_names(part)
                points[name, Role.LEVEL_NAMES] = self._names
        if only is None and len(line := derived.centreline(draft)):
            points["cord", Role.CENTRELINE] = [("", point) for point in line]
        return points

    def _tabled(self, draft: Draft, result: Result) -> dict[Key, Table]:
        tables = {(name, Role.TABLE): table for name, table in result.tables.items()}
        if cascade := draft.view.cascade_table():
            tables["cascade", Role.TABLE] = cascade
        if "cord" in result.tables:
            tables["cord", Role.PLOT_DATA] = result.tables["cord"]
        return tables

    def _connect_plot(self, table: Table) -> None:
        """A line needs two points."""
        (chart := self.nodes["cord", Role.PLOT]).RemoveAllPlotSeriesNodeIDs()
        for role, column in _PLOTTED.items():
            series = self.nodes["cord", role]
            series.SetAndObserveTableNodeID(self.nodes["cord", Role.PLOT_DATA].GetID())
            series.SetXColumnName("distance_mm")
            series.SetYColumnName(column)
            series.SetLabelColumnName("level")
            if sum(row.get(column) is not None for row in table.rows) > 1:
                chart.AddAndObservePlotSeriesNodeID(series.GetID())


def _segments(name: str, part: Segmentation) -> Mapping[str, int]:
    """A region that was not found is there all the same, to be painted."""
    return AXIAL_LABELS if level_of(name) else CORD_LABELS if name == "cord" else part.segments


def _shows(node: slicer.vtkMRMLSegmentationNode, part: Segmentation, values: Mapping[str, int]) -> bool:
    grid, shown = part.labels.grid, world_grid(node)
    same_grid = shown.shape == grid.shape and np.allclose(shown.corners, grid.corners, rtol=0, atol=SAME_POINT_MM)
    return bool(same_grid and np.array_equal(read_labels(node, part.labels, values), part.labels.voxels))
