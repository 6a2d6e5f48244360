"""Pictures of a Result: the labelled mid-sagittal slice, the cord, and each axial level with its lines."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from spinemri.anatomy import AXIAL_LABELS, CANAL
from spinemri.canal.measure import LINES
from spinemri.geometry import Grid
from spinemri.networks.window import Window
from spinemri.results.colours import colour_of
from spinemri.results.result import CANAL_PREFIX, Result, Row, Segmentation, level_of

HEIGHT, TILE, THUMBNAIL_HEIGHT = 880, 440, 200
TILE_MM = 100.0
WHITE, AMBER, RED = (255, 255, 255), (255, 190, 60), (255, 90, 90)


def draw_pictures(result: Result) -> dict[str, np.ndarray]:
    """In RGB, by the name of the segmentation that each shows. The cascade's is drawn only where it stands alone."""
    parts, pictures = result.segmentations, dict[str, np.ndarray]()
    if (name := "spine" if "spine" in parts else "discs") in parts:
        pictures[name] = _sagittal_panel(parts[name])
    if "cord" in parts:
        pictures["cord"] = _cord_panel(parts["cord"], result.landmarks.get("cord", {}))
    for row in result.tables["canal"].rows if "canal" in result.tables else []:
        if (name := f"{CANAL_PREFIX}{row['level']}") in parts:
            pictures[name] = _axial_tile(parts[name], result.landmarks.get(name, {}), row)
    return pictures


def encoded(picture: np.ndarray, suffix: str) -> bytes:
    return cv2.imencode(suffix, picture[..., ::-1])[1].tobytes()


def thumbnail(picture: np.ndarray) -> np.ndarray:
    scale = THUMBNAIL_HEIGHT / len(picture)
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def overview(pictures: dict[str, np.ndarray], notice: str) -> np.ndarray:
    """All of them side by side."""
    panels = [picture for name, picture in pictures.items() if not level_of(name)]
    if tiles := [picture for name, picture in pictures.items() if level_of(name)]:
        down = min(len(tiles), 2) if panels or len(tiles) <= 8 else math.isqrt(len(tiles))
        tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % down)
        across = len(tiles) // down
        panels.append(np.vstack([np.hstack(tiles[start : start + across]) for start in range(0, len(tiles), across)]))
    height = max(map(len, panels)) + 30
    picture = np.hstack([np.pad(panel, ((0, height - len(panel)), (0, 0), (0, 0))) for panel in panels])
    picture = np.pad(picture, ((0, 0), (0, max(TILE - picture.shape[1], 0)), (0, 0)))
    _text(picture, notice, (8, height - 10), AMBER, 0.42)
    return picture


@dataclass(frozen=True, eq=False)
class _View:
    """An RGB drawing of a window on one slice."""

    picture: np.ndarray
    labels: np.ndarray
    window: Window
    grid: Grid

    @classmethod
    def draw(cls, segmentation: Segmentation, image: np.ndarray, labels: np.ndarray, window: Window) -> "_View":
        grey = window.cut(image)
        grey = (255 * ((grey - grey.min()) / max(np.ptp(grey), 1e-6)) ** 0.8).astype(np.uint8)
        picture, shown = np.dstack([grey] * 3), np.zeros(grey.shape, np.uint8)
        for name, value in segmentation.segments.items():
            mask = window.resample((labels == value).astype(np.float32)) > 0.5
            shown[mask] = value
            outlines, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            cv2.drawContours(picture, outlines, -1, colour_of(name), 1, cv2.LINE_AA)
        return cls(picture, shown, window, segmentation.image.grid)

    def pixel(self, point: np.ndarray) -> tuple[int, int]:
        row, column = self.window.to_window(self.grid.to_index(point)[1:])
        return round(column), round(row)


def _extent(mask: np.ndarray) -> np.ndarray:
    """The first and last (row, column) of a mask, or of the whole slice if a user has erased it."""
    filled = np.argwhere(mask if mask.any() else ~mask)
    return np.array([filled.min(0), filled.max(0)])


def _sagittal_panel(spine: Segmentation) -> np.ndarray:
    labels, spacing = spine.on_image().voxels, spine.image.grid.spacing[1:]
    middle = spine.middle_index()
    filled = _extent(labels[middle] > 0)
    size = np.ptp(filled, axis=0) * spacing + (30, 110)
    pixel_mm = size[0] / HEIGHT
    centre = filled.mean(0) - (0, 8) / spacing
    window = Window(centre, spacing, (HEIGHT, max(round(size[1] / pixel_mm), TILE)), pixel_mm)
    view = _View.draw(spine, spine.image.voxels[middle], labels[middle], window)
    for name, value in spine.segments.items():
        rows, columns = np.nonzero(view.labels == value)
        if name != CANAL and rows.size:
            if "-" in name:
                _text(
                    view.picture,
                    name,
                    (columns.min() - 9 * len(name) - 12, rows[columns.argmin()] + 5),
                    colour_of(name),
                )
            else:
                _text(view.picture, name, (columns.mean() - 6 * len(name), rows.mean() + 7), colour_of(name), 0.65)
    return view.picture


def _cord_panel(cord: Segmentation, points: dict[str, np.ndarray]) -> np.ndarray:
    """A sagittal cut that bends sideways with the cord."""
    labels, spacing = cord.on_image().voxels, cord.image.grid.spacing
    weights = (labels > 0).sum(1) + 20 * (labels == cord.segments.get("Spinal cord")).sum(1)
    weights = weights if weights.any() else weights + 1
    rows = np.flatnonzero(weights.any(1))
    sideways = np.interp(range(len(labels)), rows, weights[rows] @ np.arange(labels.shape[2]) / weights[rows].sum(1))
    cut = (np.arange(len(labels)), slice(None), ndimage.gaussian_filter1d(sideways, 4 / spacing[0]).round().astype(int))
    filled = _extent(labels.max(2) > 0)
    size = np.maximum(np.ptp(filled, axis=0) * spacing[:2] + 30, (120, 0))
    shape = (HEIGHT, round(HEIGHT * size[1] / size[0]))
    window = Window(filled.mean(0), spacing[:2], shape, size[0] / HEIGHT)
    view = _View.draw(cord, cord.image.voxels[cut], labels[cut], window)
    for name, point in points.items():
        row, column = window.to_window(view.grid.to_index(point)[:2])
        cv2.circle(view.picture, (round(column), round(row)), 3, RED, cv2.FILLED, cv2.LINE_AA)
        _text(view.picture, name, (column + 10, row + 5), RED)
    return view.picture


def _axial_tile(level: Segmentation, points: dict[str, np.ndarray], row: Row) -> np.ndarray:
    labels = level.on_image().voxels[0]
    centre = _extent(labels == AXIAL_LABELS["Thecal sac"]).mean(0) - (8, 0) / level.image.grid.spacing[1:]
    window = Window(centre, level.image.grid.spacing[1:], (TILE, TILE), TILE_MM / TILE)
    view = _View.draw(level, level.image.voxels[0], labels, window)
    for start, end in LINES.values():
        if start in points and end in points:
            cv2.line(view.picture, view.pixel(points[start]), view.pixel(points[end]), RED, 1, cv2.LINE_AA)
    for point in points.values():
        cv2.circle(view.picture, view.pixel(point), 2, RED, cv2.FILLED, cv2.LINE_AA)

    def shown(key: str, decimals: int = 1) -> str:
        return "-" if row.get(key) is None else f"{row[key]:.{decimals}f}"

    title = f"{row['level']}  {row.get('contrast') or ''}{'  needs review' if row['review'] else ''}"
    _text(view.picture, title, (8, 22), AMBER if row["review"] else WHITE, 0.6)
    _text(view.picture, "R", (8, TILE // 2), WHITE)
    _text(view.picture, "L", (TILE - 18, TILE // 2), WHITE)
    view.picture[-48:] //= 3
    _text(view.picture, f"sac {shown('sac_area_mm2', 0)} mm2   AP {shown('ap_diameter_mm')} mm", (8, TILE - 30), WHITE)
    foramina = f"foramina R {shown('right_foramen_mm')}, L {shown('left_foramen_mm')} mm"
    _text(view.picture, f"{foramina}   ratio {shown('herniation_ratio', 2)}", (8, TILE - 10), WHITE)
    return view.picture


def _text(picture: np.ndarray, text: str, at: tuple[float, float], colour: tuple[int, ...], size: float = 0.5) -> None:
    for shift, shade in ((1, (0, 0, 0)), (0, colour)):
        corner = (round(at[0]) + shift, round(at[1]) + shift)
        cv2.putText(picture, text, corner, cv2.FONT_HERSHEY_SIMPLEX, size, shade, 1, cv2.LINE_AA)
