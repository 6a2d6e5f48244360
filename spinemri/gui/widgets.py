"""Small mends to Qt."""

from collections.abc import Callable

import qt


def fit_to_page(tabs: qt.QTabWidget) -> None:
    """By itself, it is as tall as its tallest page."""

    def fit(current: int) -> None:
        for index in range(tabs.count):
            policy = qt.QSizePolicy.Preferred if index == current else qt.QSizePolicy.Ignored
            tabs.widget(index).setSizePolicy(qt.QSizePolicy.Preferred, policy)
        tabs.setSizePolicy(qt.QSizePolicy.Preferred, qt.QSizePolicy.Maximum)

    tabs.connect("currentChanged(int)", fit)
    fit(tabs.currentIndex)


def set_text(label: qt.QLabel, text: str) -> None:
    """An empty label takes no room."""
    label.text, label.visible = text, bool(text)


def later(call: Callable[[], object], milliseconds: int = 0) -> None:
    """PythonQt keeps what it is given for ever, and with it a whole study's images."""
    waiting = [call]
    qt.QTimer.singleShot(milliseconds, lambda: waiting.pop()())
