"""What a series' sequence tags say about it."""

import re
from dataclasses import dataclass

from spinemri.study.series import Contrast


def _mentions(text: str, words: str) -> bool:
    return bool(re.search(rf"(?<![a-z])({words})(?![a-z0-9])", text, re.IGNORECASE))


@dataclass(frozen=True)
class SequenceTags:
    repetition_ms: float | None = None
    echo_ms: float | None = None
    inversion_ms: float | None = None
    technique: str = ""
    image_type: str = ""
    description: str = ""

    @property
    def is_localiser(self) -> bool:
        return _mentions(f"{self.image_type} {self.description}", "loc|locali[sz]er|scout|survey|scano(gram)?")

    @property
    def contrast(self) -> Contrast | None:
        if (
            (
                0 < (self.inversion_ms or 0) < 300 and not _mentions(self.technique, "GR|GRADIENT")
            )  # GE stores a preparation time there.
            or _mentions(self.technique, "FS|SFS|FAT")
            or _mentions(self.image_type, "W|WATER")
            or _mentions(self.description, "stir|tirm|spair|spir|fs(?!.dixon)|fat.?sat|water|dixon.*_w")
        ):
            return Contrast.FAT_SUPPRESSED
        return self._from_timing() or self._from_description()

    def _from_timing(self) -> Contrast | None:
        if not (self.repetition_ms and self.echo_ms) or _mentions(self.technique, "GR|GRADIENT"):
            return None
        if self.echo_ms >= 60:
            return Contrast.T2
        if (self.inversion_ms or 0) >= 300 or 200 < self.repetition_ms < 1200:
            return Contrast.T1
        return Contrast.PD if self.repetition_ms >= 1500 else None

    def _from_description(self) -> Contrast | None:
        words = {Contrast.T2: "e?t2w?", Contrast.T1: "e?t1w?", Contrast.PD: "pdw?"}
        return next((contrast for contrast, word in words.items() if _mentions(self.description, word)), None)
