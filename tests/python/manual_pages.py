"""Reads the manual's pages, and follows one as its reader would.

A `sh` block is run, unless it needs one of the OTHER_PROGRAMS. The first line of a `toml` block is
one of these comments:

    # NAME.toml                 a whole card, which the reader saves under that name
    # Added to NAME.toml        further tables for such a card
    # From examples/NAME.toml   an excerpt of that card
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

import pytest

import unsmear
from unsmear._installation import prefix

ROOT = Path(__file__).parents[2]
PAGES = [
    str(path.relative_to(ROOT))
    for pattern in ("README.md", "docs/*.md", "examples/**/*.md")
    for path in sorted(ROOT.glob(pattern))
]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)

# These build, download, or need a queue or MadGraph's output.
OTHER_PROGRAMS = re.compile(
    r"^(\S*/)?(make|cmake|pip|micromamba|conda|rattler-build|mpirun|condor_submit|unsmear plugin) "
    r"|\bsbatch |^#SBATCH ",
    re.MULTILINE,
)

QUICK_XSEC = {
    "uncertainties.replicas": 3,
    "uncertainties.trainings": 0,
    "uncertainties.priors": 0,
    "checks.closure_replicas": 0,
    "checks.stress": False,
    "checks.pseudo_experiments": 0,
    "checks.omnifold_iterations": 0,
    "method.samples": 4,
}
TINY_NETWORK = {"network.hidden": [8], "network.conditioning": [8], "network.bayesian": False}


@dataclass
class Block:
    language: str
    text: str

    @property
    def runs(self):
        return self.language == "sh" and not OTHER_PROGRAMS.search(self.text)


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks_of(page):
    return [Block(*found) for found in FENCE.findall(text_of(page))]


def prose_of(page):
    return FENCE.sub("", text_of(page))


def merged(card, more):
    return card | {
        key: merged(card[key], value) if isinstance(card.get(key), dict) else value
        for key, value in more.items()
    }


def settings(values):
    return [
        word for key, value in values.items() for word in ("--set", f"{key}={json.dumps(value)}")
    ]


def need_simulate():
    if not (prefix() / "libexec" / "unsmear-simulate").exists():
        pytest.skip("UNSMEAR_SIMULATE is off")


def try_card(card, data=None):
    """Runs the least of the job that a card is for."""
    tables = card if isinstance(card, dict) else tomllib.loads(card.read_text(encoding="utf-8"))
    common = {"threads": 1, "quiet": True}
    if "analysis" in tables:
        least = QUICK_XSEC | {"uncertainties.replicas": 0, "set": ["training.steps=30"]}
        return unsmear.xsec(card, "tried", set=least, **common)
    if {"delphes", "extends"} & tables.keys():
        need_simulate()
        return unsmear.convert(unsmear.simulate(card, 3, "tried.h5", **common), quiet=True)
    least = {"training.steps": 1} | (TINY_NETWORK if tables.get("task") == "measure" else {})
    return unsmear.train(card, data, set=least, **common)


@dataclass
class Followed:
    output: str  # of all commands
    tried: list  # the results of the cards that no command names


def follow(page, folder=Path(), shrink=1, **options):
    """Saves the page's cards and runs its commands in order.

    To be quick, each command gets its further `options`, and makes `shrink` times fewer events.
    """
    (folder / "examples").symlink_to(ROOT / "examples")
    wrapper = shlex.join(
        [sys.executable, "-S", str(Path(__file__).with_name("manual_wrapper.py"))]
        + [str(prefix() / "bin" / "unsmear"), json.dumps([shrink, options])]
    )
    script = ["set -euo pipefail", f'unsmear() {{ {wrapper} "$@"; }}']
    unused = []
    cards = {}
    blocks = blocks_of(page)
    for i, block in enumerate(blocks):
        if block.runs:
            script.append(block.text)
        if block.language != "toml":
            continue
        kind, name = heading_of(block)
        card = tomllib.loads(block.text)
        if kind == "Added to":
            unused.append(merged(cards[name], card))
        elif not kind:
            cards[name] = card
            script.append(f"printf %s {shlex.quote(block.text)} > {name}")
            if not any(later.runs and f" {name} " in later.text for later in blocks[i:]):
                unused.append(card)

    done = subprocess.run(
        ["bash", "-c", "\n".join(script)],
        cwd=folder,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return Followed(done.stdout + done.stderr, [try_card(card) for card in unused])


def heading_of(block):
    found = re.match(r"# (?:(Added to|From) )?(\S+\.toml)\n", block.text)
    assert found, f"the first line does not name the card:\n{block.text}"
    return found.groups()
