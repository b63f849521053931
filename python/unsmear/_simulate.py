"""`simulate` runs the program, which starts the workers that hold Pythia and Delphes."""

import os
import pathlib
import subprocess
import tomllib
from collections.abc import Mapping
from typing import Any

from unsmear._arguments import (
    Card,
    Path,
    Settings,
    checked_flag,
    checked_integer,
    checked_path,
    checked_settings,
    checked_shard,
    is_toml,
)
from unsmear._core import InputError
from unsmear._display import Display
from unsmear._installation import prefix
from unsmear._scratch import Scratch
from unsmear._toml import value_text


def simulate(
    card: Card,
    events: int,
    output: Path,
    *,
    plugin: Path | None = None,
    shard: tuple[int, int] | None = None,
    resume: bool = False,
    set: Settings | None = None,
    seed: int | None = None,
    threads: int | None = None,
    quiet: bool = False,
) -> pathlib.Path:
    """Simulates paired truth and reco events with Pythia 8 and Delphes, and returns `output`."""
    output = checked_path("output", output)
    arguments = [f"--output={output}", f"--events={checked_integer('events', events)}"]
    for name, number in {"seed": seed, "threads": threads}.items():
        if number is not None:
            arguments.append(f"--{name}={checked_integer(name, number)}")
    if plugin is not None:
        arguments.append(f"--plugin={checked_path('plugin', plugin)}")
    if shard is not None:
        arguments.append("--shard={}/{}".format(*checked_shard(shard)))
    if checked_flag("resume", resume):
        arguments.append("--resume")

    # Laid over an empty card, a dict's files lie relative to the working folder.
    scratch = Scratch()
    settings = list(checked_settings("set", {} if set is None else set).items())
    if isinstance(card, Mapping) or is_toml(card):
        settings[:0] = _tables_of(card).items()
        card = scratch.path / "card.toml"
        card.touch()
    arguments += [f"--set={key}={value_text(value, key)}" for key, value in settings]
    _run(["simulate", *arguments, "--", checked_path("card", card)], checked_flag("quiet", quiet))
    return pathlib.Path(output)


def _tables_of(card: Any) -> Settings:
    try:
        return checked_settings("card", tomllib.loads(card) if is_toml(card) else card)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"the card is not valid TOML: {error}") from None


def _run(arguments: list[str], quiet: bool) -> None:
    display = Display(quiet)
    failure: list[str] = []
    # Under mpirun the program would take itself for a rank, which only this process is.
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("OMPI_", "PMI_"))}
    with subprocess.Popen(
        [prefix() / "bin" / "unsmear", *arguments],
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=environment,
        errors="replace",
    ) as program:
        try:
            for line in program.stderr or ():
                if failure or line.startswith("error: "):
                    failure.append(line.removeprefix("error: "))
                elif line.startswith("warning: "):
                    display.warn(line.removeprefix("warning: ").rstrip("\n"))
                else:
                    display.note(line.rstrip("\n"))
        except BaseException:
            program.terminate()
            program.communicate()
            raise
    if program.returncode != 0:
        message = "".join(failure).strip() or f"simulate ended with status {program.returncode}"
        raise (InputError if program.returncode == 2 else RuntimeError)(message)
