"""Shows a job's progress, notes and warnings."""

import sys
import warnings
from types import FrameType
from typing import Any

from tqdm import tqdm


class UnsmearWarning(UserWarning):
    """Something that bears on whether a result can be trusted."""


def _callers_level() -> int:
    frame: FrameType | None = sys._getframe(1)
    level = 1
    while frame is not None and frame.f_globals.get("__package__") == "unsmear":
        frame, level = frame.f_back, level + 1
    return level


class Display:
    def __init__(self, quiet: bool) -> None:
        self.warnings: list[str] = []
        self._quiet = quiet
        self._stage = ""
        self._bar: Any = None

    def progress(self, stage: str, done: int, total: int, detail: str) -> None:
        if self._quiet:
            return
        if self._bar is None or stage != self._stage or done < self._bar.n:
            self.clear()
            # A log keeps every state of the bar.
            interval = 0.2 if "ipykernel" in sys.modules or sys.stderr.isatty() else 10
            self._stage = stage
            self._bar = tqdm(
                desc=stage,
                initial=done,
                unit="",
                leave=False,
                mininterval=interval,
                miniters=0,
                delay=interval,
            )
        self._bar.total = total or None
        self._bar.set_postfix_str(detail, refresh=False)
        self._bar.update(done - self._bar.n)

    def note(self, text: str) -> None:
        if not self._quiet:
            self.clear()
            print(text, file=sys.stderr)

    def warn(self, text: str) -> None:
        self.clear()
        self.warnings.append(text)
        warnings.warn(text, UnsmearWarning, stacklevel=_callers_level())

    def clear(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
