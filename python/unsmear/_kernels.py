"""The statistics of the losses, with their gradients. They run on one core, without the GIL."""

from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unsmear import _core
from unsmear._core import InputError

WithGradient = tuple[float, NDArray[np.float64]]
Kernel = Literal["breit_wigner", "gaussian"]


def _numbers(name: str, value: Any, most_axes: int) -> NDArray[np.float64]:
    try:
        array = np.asanyarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise TypeError(f"{name} does not convert to an array: {error}") from error
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} holds {array.dtype}; give real numbers")
    if not 1 <= array.ndim <= most_axes or array.size == 0:
        wanted = "(n,)" if most_axes == 1 else "(n,) or (n, d)"
        raise InputError(f"{name} has the shape {array.shape}; give {wanted}, and not empty")
    if np.ma.is_masked(array) or not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN, infinite or masked values")
    return np.ascontiguousarray(array, dtype=np.float64)


@overload
def squared_mmd(
    x: ArrayLike,
    y: ArrayLike,
    widths: ArrayLike,
    *,
    kernel: Kernel = ...,
    gradient: Literal[False] = ...,
) -> float: ...
@overload
def squared_mmd(
    x: ArrayLike, y: ArrayLike, widths: ArrayLike, *, kernel: Kernel = ..., gradient: Literal[True]
) -> WithGradient: ...
def squared_mmd(
    x: ArrayLike,
    y: ArrayLike,
    widths: ArrayLike,
    *,
    kernel: Kernel = "breit_wigner",
    gradient: bool = False,
) -> float | WithGradient:
    """The squared maximum mean discrepancy of two samples of one shape, (n,) or (n, d).

    It is the mean of k(x_i, x_j) − 2 k(x_i, y_j) + k(y_i, y_j) over i ≠ j, which is unbiased and
    may be negative. At the distance r, k is the sum over the widths σ of σ² / (σ² + r²), or of
    exp(−r² / 2σ²). With `gradient`, it also returns the derivative by x.

    It takes O(n²) time and O(n) memory, in single precision.
    """
    first, second = _numbers("x", x, 2), _numbers("y", y, 2)
    sigmas = _numbers("widths", np.atleast_1d(widths), 1)
    if first.shape != second.shape or len(first) < 2:
        raise InputError(
            f"x has the shape {first.shape} and y {second.shape}; "
            "they need the same, with at least two rows"
        )
    if sigmas.min() <= 0:
        raise InputError(f"widths holds {sigmas.min()}; give numbers above 0")
    if kernel not in ("breit_wigner", "gaussian"):
        raise InputError(f"kernel is {kernel!r}; choose 'breit_wigner' or 'gaussian'")

    # Only distances over widths count, and a far origin would cost single precision its digits.
    origin, unit = np.median(first, axis=0), sigmas.min()
    xs, ys = (((own - origin) / unit).reshape(len(own), -1) for own in (first, second))
    if max(np.abs(xs).max(), np.abs(ys).max()) > 1e15:
        raise InputError(f"x and y spread over more than 1e15 times the least of widths, {unit}")
    slopes = np.empty(xs.shape if gradient else 0, np.float32)
    value = _core.squared_mmd(
        xs.astype(np.float32), ys.astype(np.float32), sigmas / unit, kernel == "gaussian", slopes
    )
    return (value, slopes.reshape(first.shape).astype(np.float64) / unit) if gradient else value


@overload
def squared_distance_correlation(
    x: ArrayLike, y: ArrayLike, weights: ArrayLike | None = ..., *, gradient: Literal[False] = ...
) -> float: ...
@overload
def squared_distance_correlation(
    x: ArrayLike, y: ArrayLike, weights: ArrayLike | None = ..., *, gradient: Literal[True]
) -> WithGradient: ...
def squared_distance_correlation(
    x: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None, *, gradient: bool = False
) -> float | WithGradient:
    """The squared distance correlation of x, of the shape (n,), with y, of (n,) or (n, d).

    An integer weight acts as that many copies of its event. Weights may be negative, but their sum
    must be positive. With `gradient`, it also returns the derivative by x.

    It takes O(n) memory, and O(n log n) time for d = 1 and otherwise O(n²).
    """
    first, second = _numbers("x", x, 1), _numbers("y", y, 2)
    third = np.empty(0) if weights is None else _numbers("weights", weights, 1)
    for name, other in {"y": second, "weights": third}.items():
        if other.size > 0 and len(other) != len(first):
            raise InputError(f"{name} has {len(other)} events, but x has {len(first)}")
    slopes = np.empty(len(first) if gradient else 0)
    value = _core.squared_distance_correlation(first, second, third, slopes)
    return (value, slopes) if gradient else value
