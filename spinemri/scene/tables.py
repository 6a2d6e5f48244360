"""A Table into a table node."""

import numpy as np
import slicer
from vtkmodules.vtkCommonCore import vtkBitArray, vtkDoubleArray, vtkStringArray

from spinemri.results.result import Column, Table


def write_table(node: slicer.vtkMRMLTableNode, table: Table) -> None:
    """A number that could not be measured is NaN: an empty cell in a numeric column would read as zero."""
    was_modifying = node.StartModify()
    keys = [node.GetColumnName(index) for index in range(node.GetNumberOfColumns())]
    for index in reversed(range(len(keys))):
        if index >= len(table.columns) or keys[: index + 1] != [column.key for column in table.columns[: index + 1]]:
            node.RemoveColumn(index)
    for column in table.columns[node.GetNumberOfColumns() :]:
        _add_column(node, column)
    for index, column in enumerate(table.columns):
        array, cells = node.GetTable().GetColumn(index), [row.get(column.key) for row in table.rows]
        if column.kind is float:
            values = np.array(cells, float).round(column.decimals).tolist()
        elif column.kind is bool:
            values = [int(bool(cell)) for cell in cells]
        else:
            values = ["" if cell is None else str(cell) for cell in cells]
        array.SetNumberOfValues(len(values))
        for place, value in enumerate(values):
            array.SetValue(place, value)
        array.Modified()
    node.GetTable().Modified()
    node.EndModify(was_modifying)


def _add_column(node: slicer.vtkMRMLTableNode, column: Column) -> None:
    array = vtkDoubleArray() if column.kind is float else vtkBitArray() if column.kind is bool else vtkStringArray()
    array.SetName(column.key)
    node.AddColumn(array)
    node.SetColumnTitle(column.key, column.title)
    node.SetColumnUnitLabel(column.key, column.unit)
    if column.kind is float:
        node.SetColumnNullValue(column.key, "nan")
