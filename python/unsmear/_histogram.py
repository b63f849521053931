"""Any spectrum of an unbinned result, with its covariance."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unsmear._arguments import Path
from unsmear._run import Job

Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Histogram:
    """Cross sections in bins. With slices, `values` and `errors` have a row for each slice.

    A covariance has a row and a column for each entry of `values.ravel()`.
    """

    edges: Array
    values: Array
    """In pb, not divided by the bins' widths. Normalised values add up to 1."""
    errors: Array
    covariance: Array = field(repr=False)
    sources: dict[str, Array] = field(repr=False)
    """Each source's part of `covariance`."""
    warnings: list[str]
    chi2: float | None = None
    """Against the prediction, where one was given."""
    degrees_of_freedom: int | None = None
    p_value: float | None = None
    """It allows for the noise of a covariance from replicas, which raises `chi2`."""


def histogram(
    weights: Path,
    expression: str,
    bins: ArrayLike,
    *,
    slices: tuple[str, ArrayLike] | None = None,
    where: str | None = None,
    normalised: bool = False,
    prediction: ArrayLike | None = None,
    prediction_errors: ArrayLike | None = None,
    without: str | Sequence[str] | None = None,
    quiet: bool = False,
) -> Histogram:
    """Bins the `weights.h5` of `xsec` in an expression of its truth columns.

    `bins` are the edges, and a bin holds its lower one. `slices` is a second expression with its
    edges, and `where` a cut. `prediction` is in pb in each bin, with uncorrelated errors.
    `without` names sources of uncertainty to leave out.
    """
    keywords = dict(locals())
    del keywords["slices"]
    if slices is not None:
        if not isinstance(slices, tuple | list) or len(slices) != 2:
            raise TypeError('slices needs an expression and its edges, as in ("y", [0, 1, 2])')
        keywords["slice_expression"], keywords["slice_bins"] = slices
    job = Job("histogram", keywords)
    job.run()
    found = json.loads(job.text)
    edges, size = np.array(bins, dtype=float), len(found["values"])
    shape = (size,) if slices is None else (-1, len(edges) - 1)
    covariance = np.reshape(found["covariance"], (size, size))
    return Histogram(
        edges,
        np.reshape(found["values"], shape),
        np.sqrt(covariance.diagonal()).reshape(shape),
        covariance,
        {name: np.reshape(own, (size, size)) for name, own in found["sources"].items()},
        job.warnings,
        **(found["test"] or {}),
    )
