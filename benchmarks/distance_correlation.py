"""Compares the distance correlation kernel with the dcor package and with PyTorch's n x n form.

usage: distance_correlation.py build/benchmarks/libunsmear_dcor.so

Times are CPU seconds of one thread, for the value and the gradient together.
"""

import ctypes
import resource
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Result = tuple[float, Array]


def ours(x: Array, y: Array, weights: Array) -> Result:
    function = ctypes.CDLL(sys.argv[1]).unsmear_distance_correlation
    function.restype = ctypes.c_double
    function.argtypes = [ctypes.c_size_t] * 2 + [np.ctypeslib.ndpointer(np.float64, flags="C")] * 4
    gradient = np.empty_like(x)
    return function(len(x), y.shape[1], x, y, weights, gradient), gradient


def matrices(x: Array, y: Array, weights: Array, precision: str = "float64") -> Result:
    """The usual code: doubly centred distance matrices, and autograd."""
    import torch

    torch.set_num_threads(1)
    score, other, p = (torch.from_numpy(v.astype(precision)) for v in (x, y, weights))
    p = p / p.sum()

    def centred(distances: Any) -> Any:
        rows = distances @ p
        return distances - rows - (rows - rows @ p)[:, None]

    a = centred((score.requires_grad_()[:, None] - score).abs())
    if y.shape[1] == 1:
        b = centred((other - other.T).abs())
    else:
        b = centred(torch.cdist(other, other, compute_mode="donot_use_mm_for_euclid_dist"))
    value = p @ (a * b) @ p / ((p @ (a * a) @ p) * (p @ (b * b) @ p)).sqrt()
    (gradient,) = torch.autograd.grad(value, score)
    return value.item(), gradient.double().numpy()


def sample(events: int, width: int = 1, ties: bool = False) -> tuple[Array, Array, Array]:
    rng = np.random.default_rng(events)
    x = rng.normal(size=events)
    y = rng.normal(size=(events, width)) + x[:, None] ** 2
    weights = rng.integers(0, 4, events).astype(np.float64)
    return (x.round(1), y.round(1), weights) if ties else (x, y, weights + 0.5)


def seconds(work: Callable[[], Result], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return float(np.median(times))


def agreement() -> bool:
    import dcor

    worst = 0.0
    for width in (1, 3):
        x, y, weights = sample(1000, width, ties=True)
        value, gradient = ours(x, y, weights)
        copies = (np.repeat(v, weights.astype(int), axis=0) for v in (x[:, None], y))
        package = abs(value - dcor.distance_correlation_sqr(*copies, method="naive"))
        expected = matrices(x, y, weights)[1]
        autograd = np.abs(gradient - expected).max() / np.abs(expected).max()
        print(f"{width} variable(s), with ties and weights: the value is {package:.1e} from dcor's")
        print(f"  on repeated rows, and the gradient {autograd:.1e} from autograd's (relative)")
        worst = max(worst, package, autograd)
    return worst < 1e-9


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    # First, while the process holds only NumPy and the arrays.
    took = seconds(partial(ours, *sample(1_000_000)), 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"n = 1,000,000: {took:.2f} s, and {peak:.0f} MB for the whole process")
    for width in (1, 2):
        events = sample(8192, width)
        own = seconds(partial(ours, *events), 21)
        print(f"n = 8192, {width} variable(s): {1000 * own:.2f} ms")
        for precision in ("float64", "float32"):
            theirs = seconds(partial(matrices, *events, precision), 3)
            print(
                f"  PyTorch in {precision}: {1000 * theirs:.0f} ms, {theirs / own:.0f} times that"
            )
    if not agreement():
        raise SystemExit("the results differ by more than 1e-9")


if __name__ == "__main__":
    main()
