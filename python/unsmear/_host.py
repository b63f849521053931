"""The state of the process that a job shares with the user's own ROOT and PyTorch."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from unsmear import _core

# ROOT and HDF5 take one thread at a time.
_one_job = threading.Lock()


class Host:
    """Made on the caller's thread, whose settings it keeps, and borrowed on the job's."""

    def __init__(self) -> None:
        self._torch: Any = sys.modules.get("torch")
        self._threads = self._torch.get_num_threads() if self._torch else 0

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        with _one_job, ExitStack() as restore:
            if torch := self._torch:
                restore.callback(torch.set_num_threads, self._threads)
                restore.callback(torch.set_default_dtype, torch.get_default_dtype())
                torch.set_default_dtype(torch.float32)
            restore.callback(_core.use_all_threads)

            # ROOT's interpreter asks the compiler that it was built with for the standard headers.
            path = os.environ.get("PATH", os.defpath)
            if _core.tools not in path.split(os.pathsep):
                restore.callback(os.environ.update, PATH=path)
                os.environ["PATH"] = _core.tools + os.pathsep + path
            yield
