from typing import Any

import numpy as np
from numpy.typing import NDArray

version: str
tools: str

class InputError(ValueError): ...

_Column = tuple[bytes, NDArray[Any], NDArray[np.int64] | None]
_OutputColumn = tuple[bytes, NDArray[Any], NDArray[np.int64] | None, int]

class JobCall:
    def __init__(self) -> None: ...
    def add_events(
        self, name: bytes, columns: list[_Column], skipped: list[tuple[bytes, bytes]], /
    ) -> None: ...
    def keep_output(self) -> None: ...
    def cancel(self) -> None: ...
    def progress(self) -> tuple[bytes, int, int, bytes] | None: ...
    def take_messages(self) -> list[tuple[bytes, bool, bytes]]: ...
    def take_output(self) -> tuple[list[_OutputColumn], dict[bytes, bytes]] | None: ...

def use_all_threads() -> None: ...
def squared_mmd(
    x: NDArray[np.float32],
    y: NDArray[np.float32],
    widths: NDArray[np.float64],
    is_gaussian: bool,
    gradient: NDArray[np.float32],
    /,
) -> float: ...
def squared_distance_correlation(
    x: NDArray[np.float64],
    y: NDArray[np.float64],
    weights: NDArray[np.float64],
    gradient: NDArray[np.float64],
    /,
) -> float: ...
