"""Tianchi's labels: a point and one class for each vertebra and disc."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from spinemri.anatomy import findings_of
from spinemri.datasets.manifest import Scan, read_rows


@dataclass(frozen=True)
class LevelPoint:
    level: str
    row: int
    column: int
    finding: str

    @property
    def findings(self) -> dict[str, bool]:
        """Those whose state is known. A Schmorl's node beside another disc finding was not recorded."""
        unknown = () if self.finding in ("normal", "schmorl") else ("schmorl",)
        return {name: name == self.finding for name in findings_of(self.level) if name not in unknown}


_rows = cache(read_rows)


def level_points(scan: Scan) -> list[LevelPoint]:
    table: Path = scan.image_path.with_name("findings.csv")
    rows = _rows(table) if table.exists() else []
    return [
        LevelPoint(row["level"], int(row["y"]), int(row["x"]), row["finding"])
        for row in rows
        if row["patient"] == scan.patient
    ]
