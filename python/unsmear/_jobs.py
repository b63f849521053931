"""One function for each command. `locals()` hands its keywords on, so each comes first."""

from collections.abc import Sequence
from typing import Any

from unsmear._arguments import Card, Data, Path, Settings
from unsmear._core import InputError
from unsmear._results import Events, Measurement, Model, Report, describe
from unsmear._run import Job


def _text_of(job: Job) -> str:
    job.run()
    return job.text


def _report_of(job: Job) -> Report:
    page, numbers = job.place("output", "report.html"), job.place("json", "report.json")
    job.run()
    return Report(job, page, numbers)


def _shard_of(job: Job) -> Report:
    job.run()
    return Report(job, None, None)


def inspect(
    data: Data, columns: str | Sequence[str] | None = None, *, quiet: bool = False
) -> dict[str, Any]:
    """What events or a model hold, as `inspect --json` gives it.

    `columns` are expressions to summarise over all events.
    """
    return describe(data, columns, quiet)


def init(data: Data, *, quiet: bool = False) -> str:
    """A commented draft card for these events, as TOML text. Check each of its guesses."""
    return _text_of(Job("init", locals()))


def convert(
    data: Data,
    output: Path | None = None,
    *,
    columns: str | Sequence[str] | None = None,
    quiet: bool = False,
) -> Events:
    """Writes events in another format, or without `output` reads them into arrays.

    Each of `columns` is a column's name or "NAME=EXPRESSION". The default is all columns.
    """
    return Events(Job("convert", locals()))


def train(
    card: Card,
    data: Data = None,
    *,
    truth: Data = None,
    output: Path | None = None,
    resume: bool = False,
    set: Settings | None = None,
    seed: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    quiet: bool = False,
) -> Model:
    """Trains the model that a card describes, on `data` or else on the card's files.

    `truth` holds the truth where the card joins it from other events. Without `output` the model
    is a temporary file, until it is saved.
    """
    return Model._made_by(Job("train", locals()))


def unfold(
    model: Path,
    data: Data,
    samples: int = 20,
    *,
    medians: bool = False,
    log_density: bool = False,
    network: int | None = None,
    output: Path | None = None,
    shard: tuple[int, int] | None = None,
    resume: bool = False,
    set: Settings | None = None,
    seed: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    quiet: bool = False,
) -> Events:
    """Samples each reco event's posterior over the truth.

    Every event keeps its row. Where its `flags` include 1 or 2, its samples are NaN. `network`
    picks a Bayesian model's sampled network in place of its mean one. `medians` adds each event's
    NAME_median and NAME_spread, and `log_density` that of each sample.
    """
    return Events(Job("unfold", locals()))


def fold(
    model: Path,
    data: Data,
    samples: int = 1,
    *,
    medians: bool = False,
    log_density: bool = False,
    network: int | None = None,
    output: Path | None = None,
    shard: tuple[int, int] | None = None,
    resume: bool = False,
    set: Settings | None = None,
    seed: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    quiet: bool = False,
) -> Events:
    """Simulates the detector for each truth event."""
    return Events(Job("fold", locals()))


def generate(
    model: Path,
    events: int,
    *,
    network: int | None = None,
    output: Path | None = None,
    shard: tuple[int, int] | None = None,
    resume: bool = False,
    seed: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    quiet: bool = False,
) -> Events:
    """Generates events like those of the training."""
    return Events(Job("generate", locals()))


def adapt(
    model: Path,
    data: Data,
    simulation: Data,
    *,
    truth: Data = None,
    iterations: int = 4,
    output: Path | None = None,
    report: Path | None = None,
    json: Path | None = None,
    pdf: Path | None = None,
    set: Settings | None = None,
    set_simulation: Settings | None = None,
    resume: bool = False,
    seed: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    quiet: bool = False,
) -> tuple[Model, Report]:
    """Replaces the prior of the paired events `simulation` with that of `data`.

    `set` changes how the data are read, and `set_simulation` how the simulation is.
    """
    job = Job("adapt", locals())
    page, numbers = job.place("report", "report.html"), job.place("json", "report.json")
    return Model._made_by(job), Report(job, page, numbers)


def xsec(
    card: Card,
    output: Path,
    *,
    shard: tuple[int, int] | None = None,
    resume: bool = False,
    set: Settings | None = None,
    seed: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    quiet: bool = False,
) -> Report:
    """Measures differential cross sections with uncertainties, and writes the folder `output`.

    In a dict, `analysis` may be a card of its own or a `Model`.
    """
    job = Job("xsec", locals())
    if shard is not None:
        return _shard_of(job)
    folder = job.place("output", "")
    job.run()
    return Report(job, folder / "report.html", folder / "result.json")


def measure(
    model: Path,
    data: Data,
    *,
    plugin: Path | None = None,
    calibration: Data = None,
    output: Path | None = None,
    json: Path | None = None,
    shard: tuple[int, int] | None = None,
    resume: bool = False,
    set: Settings | None = None,
    seed: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    quiet: bool = False,
) -> Measurement:
    """Fits theory parameters by the matrix element method.

    `calibration` holds simulated events, to calibrate bias and coverage by pseudo-experiments.
    """
    return Measurement(Job("measure", locals()), has_fit=shard is None)


def tag(
    model: Path,
    data: Data,
    *,
    working_point: int | None = None,
    output: Path | None = None,
    shard: tuple[int, int] | None = None,
    resume: bool = False,
    set: Settings | None = None,
    seed: int | None = None,
    threads: int | None = None,
    quiet: bool = False,
) -> Events:
    """Scores each event, with larger values for signal.

    `working_point` is a signal efficiency in percent. With one, `passes` marks the events that
    pass its cut.
    """
    return Events(Job("tag", locals()))


def scan(
    card: Card,
    data: Data = None,
    *,
    truth: Data = None,
    test: Data = None,
    test_background: Data = None,
    points: int = 4,
    output: Path | None = None,
    json: Path | None = None,
    pdf: Path | None = None,
    models: Path | None = None,
    shard: tuple[int, int] | None = None,
    resume: bool = False,
    set: Settings | None = None,
    seed: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    quiet: bool = False,
) -> Report:
    """Trains a tagger by every method and at `points` values of λ, and draws their trade-offs.

    Without `test`, a third of the events is held out. `models` is a folder for all the taggers.
    """
    job = Job("scan", locals())
    if test_background is not None and test is None:
        raise InputError("test_background needs test, which holds their signal")
    return _report_of(job) if shard is None else _shard_of(job)


def report(
    model: Path,
    data: Data,
    *,
    others: Sequence[Path] = (),
    truth: Data = None,
    training: Data = None,
    fold: bool = False,
    plugin: Path | None = None,
    samples: int = 40,
    events: int | None = None,
    integrals: int | None = None,
    experiment: int | None = None,
    output: Path | None = None,
    json: Path | None = None,
    pdf: Path | None = None,
    set: Settings | None = None,
    seed: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    quiet: bool = False,
) -> Report:
    """Judges a model on simulated events that it has not seen, or compares it with `others`."""
    return _report_of(Job("report", locals()))


def merge(
    shards: Path | Sequence[Path],
    output: Path,
    *,
    json: Path | None = None,
    plugin: Path | None = None,
    threads: int | None = None,
    quiet: bool = False,
) -> str:
    """Writes the result of all the shards of a run, and returns what their command prints."""
    return _text_of(Job("merge", locals()))


def plugin(folder: Path, output: Path, *, quiet: bool = False) -> None:
    """Compiles MadGraph's standalone C++ output into a matrix element plug-in."""
    Job("plugin", locals()).run()
