"""Apply, the progress bar and Cancel."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from itertools import count
from typing import Any

import qt
from slicer.i18n import tr as _

from spinemri.analysis.parts import Parts
from spinemri.scene.run import Run

POLL_MS, WAIT_SECONDS = 50, 0.005
POLLS_PER_REPAINT = 5  # Without a graphics card, each repaint of the window takes time from the worker.
CREEP = 0.25  # Of what is left of a method's share of the bar, at each repaint.


class RunSection:
    def __init__(
        self, ui: Any, guarded: Callable[[], AbstractContextManager[None]], ended: Callable[[Run | None], None]
    ):
        """`ended` is given the run if it succeeded, and None if it was cancelled."""
        self._ui, self._guarded, self._ended = ui, guarded, ended
        self._run: Run | None = None
        self._stop_preparing: Callable[[], None] | None = None
        self._share, self._polls = 0.0, count()
        self._timer = qt.QTimer()
        self._timer.setInterval(POLL_MS)
        self._timer.connect("timeout()", self._poll)
        ui.cancelButton.connect("clicked()", self.cancel)
        self._show_running(False)

    @property
    def running(self) -> bool:
        return bool(self._timer.isActive())

    def start(self, start: Callable[[], Run], stop_preparing: Callable[[], None] | None = None) -> None:
        """`stop_preparing` interrupts `start`, where that takes long and handles events meanwhile."""
        if self.running:
            return
        self._share, self._polls, self._stop_preparing = 0.0, count(), stop_preparing
        self._ui.progressBar.value = 0
        self._show_running(True)
        try:
            self._run = start()
        finally:
            self._stop_preparing = None
            self._show_running(self._run is not None)

    def cancel(self) -> None:
        if self._stop_preparing:
            self._stop_preparing()
        elif run := self._take():
            run.cancel()
            self._ended(None)

    def _poll(self) -> None:
        if next(self._polls) % POLLS_PER_REPAINT == 0:
            self._advance()
        if run := self._run:
            with self._guarded():
                try:
                    run.poll(WAIT_SECONDS)
                finally:
                    if run.finished:
                        self._take()
                if run.finished:
                    self._ended(run)

    def _advance(self) -> None:
        titles = {
            Parts.SEGMENT: _("Naming the levels"),
            Parts.DISCS: _("Checking the numbering"),
            Parts.CANAL: _("Measuring the canal"),
            Parts.CORD: _("Outlining the cord"),
        }
        stages: list[Parts | None] = [None, *(self._run.parts if self._run else Parts.CANAL)]
        stage = self._run.stage if self._run and self._run.stage in stages else None
        low, high = ((stages.index(stage) + step) / len(stages) for step in (0, 1))
        self._share = max(self._share + CREEP * (high - self._share), low)
        self._ui.progressBar.value = round(self._share * self._ui.progressBar.maximum)
        self._ui.progressBar.format = titles[stage] if stage else _("Starting")

    def _take(self) -> Run | None:
        run, self._run = self._run, None
        self._show_running(False)
        return run

    def _show_running(self, running: bool) -> None:
        self._ui.applyButton.visible = not running
        self._ui.progressBar.visible = self._ui.cancelButton.visible = running
        self._timer.start() if running else self._timer.stop()
