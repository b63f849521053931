"""A temporary folder that lasts as long as something refers to it."""

import os
import shutil
import tempfile
import weakref
from pathlib import Path


def _remove(path: Path, owner: int) -> None:
    # A forked child must leave its parent's files.
    if os.getpid() == owner:
        shutil.rmtree(path, ignore_errors=True)


class Scratch:
    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="unsmear-")).absolute()
        self.remove = weakref.finalize(self, _remove, self.path, os.getpid())
