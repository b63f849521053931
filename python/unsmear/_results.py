"""What the jobs return."""

import html
import json
import math
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from unsmear._core import InputError
from unsmear._run import Job, decoded
from unsmear._scratch import Scratch

# The roles of an output's columns.
_PER_EVENT, _PER_SAMPLE = 0, 1


class Events(Mapping[str, Any]):
    """An output's columns by name, as NumPy arrays in the shapes of the HDF5 output.

    Lists of varying length are Awkward arrays. With `output`, the events are in that file instead.
    """

    provenance: dict[str, str]
    warnings: list[str]
    text: str
    """What the command prints."""
    path: Path | None
    """The `output`, where one was given."""

    def __init__(self, job: Job) -> None:
        self.path = None if job.keep_events() else job.place("output", "")
        columns, provenance = job.run() or ([], {})
        self.provenance = {decoded(key): decoded(text) for key, text in provenance.items()}
        self.warnings, self.text = job.warnings, job.text
        self._columns: dict[str, Any] = {}
        self._roles: dict[str, int] = {}
        for name, values, offsets, role in columns:
            if offsets is not None:
                from unsmear._awkward import jagged_array

                values = jagged_array(values, offsets)
            self._columns[os.fsdecode(name)] = values
            self._roles[os.fsdecode(name)] = role

    def _in_memory(self) -> dict[str, Any]:
        if self.path is not None:
            raise InputError(f"the events are in '{self.path}'; leave out `output` to get arrays")
        return self._columns

    def __getitem__(self, name: str) -> Any:
        if name not in self._in_memory():
            raise KeyError(f"there is no column {name!r} among {', '.join(self._columns)}")
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._in_memory())

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        shapes = (
            f"{name} {getattr(values, 'shape', '(lists)')}"
            for name, values in self._columns.items()
        )
        return f"<unsmear.{type(self).__name__}: {self.path or ', '.join(shapes)}>"

    def evaluate(self, expression: str) -> Any:
        """A card's expression in these columns, such as "mass(parton[2] + parton[3])".

        Where the events have samples, it sees the samples' columns and its shape starts with
        (events, samples). Momenta are in the events' own unit.
        """
        if not isinstance(expression, str):
            raise TypeError(f"expression is of type {type(expression).__name__}; give a str")
        role = _PER_SAMPLE if _PER_SAMPLE in self._roles.values() else _PER_EVENT
        rows = {name: self[name] for name in self if self._roles[name] == role}
        if role == _PER_SAMPLE:
            leading = next(iter(rows.values())).shape[:2]
            rows = {name: v.reshape(math.prod(leading), *v.shape[2:]) for name, v in rows.items()}
        keywords = {"data": rows, "columns": f"value={expression}", "quiet": True}
        values = Events(Job("convert", keywords))["value"]
        if role == _PER_EVENT:
            return values
        if not hasattr(values, "reshape"):
            import awkward

            return awkward.unflatten(values, leading[1])
        return values.reshape(*leading, *values.shape[1:])


class Measurement(Events):
    """Each event's likelihood, and the fit to all of them."""

    fit: dict[str, Any]
    """What `measure --json` writes. It is empty for a shard."""

    def __init__(self, job: Job, has_fit: bool) -> None:
        path = job.place("json", "fit.json") if has_fit else None
        super().__init__(job)
        self.fit = json.loads(path.read_bytes()) if path else {}

    def __repr__(self) -> str:
        return self.text or super().__repr__()


def describe(data: Any, columns: Any, quiet: bool) -> dict[str, Any]:
    job = Job("inspect", {"data": data, "columns": columns, "json": True, "quiet": quiet})
    job.run()
    description: dict[str, Any] = json.loads(job.text)
    return description


class Model(os.PathLike[str]):
    """A model's file. Every job takes a plain path in its place.

    One that was trained without `output` is a temporary file until `save` is called.
    """

    path: Path
    warnings: list[str]
    """Those of the job that made it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self.warnings = []
        self._scratch: Scratch | None = None

    @classmethod
    def _made_by(cls, job: Job) -> Self:
        model = cls(job.place("output", "model.safetensors"))
        job.run()
        model.warnings, model._scratch = job.warnings, job.scratch
        return model

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"unsmear.Model({str(self.path)!r})"

    def _described(self, key: str) -> dict[str, Any]:
        description = describe(self, None, True)
        if key not in description:
            raise InputError(f"'{self.path}' is not a model")
        return dict(description[key])

    @property
    def card(self) -> dict[str, Any]:
        """With every default filled in."""
        return self._described("card")

    @property
    def provenance(self) -> dict[str, Any]:
        return self._described("provenance")

    def save(self, path: str | os.PathLike[str]) -> "Model":
        """Copies the file, and returns the copy."""
        return Model(shutil.copyfile(self.path, Path(path).expanduser()))


class Report:
    """A page that displays in a notebook, its verdict, and all its numbers."""

    html: str
    """The page. It is empty for a shard, as is `numbers`."""
    numbers: dict[str, Any]
    """What `--json` writes."""
    text: str
    """What the command prints."""
    warnings: list[str]

    def __init__(self, job: Job, page: Path | None, numbers: Path | None) -> None:
        self.html = decoded(page.read_bytes()) if page else ""
        self.numbers = json.loads(numbers.read_bytes()) if numbers else {}
        self.text, self.warnings = job.text, job.warnings

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str | None:
        if not self.html:
            return None
        # A frame keeps the page's styles from the notebook. Without the base, the links between
        # its sections would lead to the notebook's own address.
        page = self.html.replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            '<iframe sandbox style="width: 100%; height: 800px; border: none" '
            f'srcdoc="{html.escape(page)}"></iframe>'
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the page."""
        Path(path).expanduser().write_text(self.html, encoding="utf-8")
