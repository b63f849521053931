"""Learned inference for LHC events. Each command of the program `unsmear` is a function here.

Events are files, or arrays in memory. A card is a file, a dict or TOML text. A keyword means what
the command's option of that name does, and `set={"a.b": 1}` is `--set a.b=1`.
"""

from unsmear import _load  # noqa: F401

# isort: split
from unsmear import _core
from unsmear._arguments import Card, Data
from unsmear._core import InputError
from unsmear._display import UnsmearWarning
from unsmear._histogram import Histogram, histogram
from unsmear._installation import examples
from unsmear._jobs import (
    adapt,
    convert,
    fold,
    generate,
    init,
    inspect,
    measure,
    merge,
    plugin,
    report,
    scan,
    tag,
    train,
    unfold,
    xsec,
)
from unsmear._kernels import squared_distance_correlation, squared_mmd
from unsmear._results import Events, Measurement, Model, Report
from unsmear._simulate import simulate

__version__: str = _core.version

__all__ = [
    "Card",
    "Data",
    "Events",
    "Histogram",
    "InputError",
    "Measurement",
    "Model",
    "Report",
    "UnsmearWarning",
    "adapt",
    "convert",
    "examples",
    "fold",
    "generate",
    "histogram",
    "init",
    "inspect",
    "measure",
    "merge",
    "plugin",
    "report",
    "scan",
    "simulate",
    "squared_distance_correlation",
    "squared_mmd",
    "tag",
    "train",
    "unfold",
    "xsec",
]
