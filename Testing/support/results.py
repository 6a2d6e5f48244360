from spinemri.results.tables import cell_text


def row_at(result, level, table="canal"):
    return next(row for row in result.tables[table].rows if row["level"] == level)


def as_written(result):
    """Every table, as its CSV file would read."""
    return {
        name: [{column.key: cell_text(row.get(column.key), column) for column in table.columns} for row in table.rows]
        for name, table in result.tables.items()
    }


def upper_half(voxels, value):
    """A mask of about half of a segment, cut across its longest extent in voxels."""
    places = (voxels == value).nonzero()
    along = max(places, key=lambda place: place.max() - place.min())
    mask = voxels != voxels
    mask[tuple(place[along < along.mean()] for place in places)] = True
    return mask
