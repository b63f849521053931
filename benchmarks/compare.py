"""Times unsmear beside zuko, nflows and FrEIA, and prints the table of docs/performance.md.

All contestants stay loaded and take turns, so that a machine whose speed drifts treats them alike.
Each figure is the best of several turns, and each peer counts with the fastest of its eager and its
compiled forms. On a GPU those include torch.compile's CUDA graphs.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).parent
TITLES = {
    "train": "Training steps/s",
    "sample": "Samples/s",
    "density": "Densities/s",
    "event": "One event, one sample, calls/s",
    "unfold_1": "Samples/s with coordinates, 1 for each event",
    "unfold_20": "Samples/s with coordinates, 20 for each event",
}
# For each card, its peers and tasks.
PLAN = {
    "reference": (["zuko", "nflows"], ["train", "sample", "density", "event"]),
    "affine": (["FrEIA"], ["train"]),
}

PEERS = [library for libraries, _ in PLAN.values() for library in libraries]

Rates = dict[str, dict[str, float]]


class Contestant:
    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | environment,
        )
        self.about = json.loads(self.answer())

    def answer(self) -> str:
        assert self.process.stdout is not None
        line = self.process.stdout.readline()
        if not line:
            raise SystemExit(f"{self.process.args!r} has failed")
        return line

    def ask(self, task: str) -> None:
        print(task, file=self.process.stdin, flush=True)

    def time(self, task: str) -> float:
        self.ask(task)
        return float(self.answer())


def measure(card: str, threads: int, options: argparse.Namespace) -> tuple[Rates, dict[str, float]]:
    """Each contestant's best rate at each task, and what unsmear says of its flow."""
    libraries, tasks = PLAN[card]
    modes = ["eager"] if options.eager else ["eager", "compiled"]
    if options.device != "cpu":
        # A single event is no job for a GPU.
        tasks = [task for task in tasks if task != "event"]
        modes += [] if options.eager else ["graphed"]
    arguments = [str(HERE / f"{card}.toml"), str(threads)]
    program = str(options.build / "benchmarks" / "unsmear_bench")
    contestants = {"unsmear": Contestant([program, *arguments, options.device], {})}
    tuned = {
        "LD_PRELOAD": str(Path(sys.prefix) / "lib" / "libtcmalloc_minimal.so"),
        "OMP_NUM_THREADS": str(threads),
        # nflows makes the compiler explain each of its graph breaks.
        "TORCH_LOGS": "-dynamo",
        "PYTHONWARNINGS": "ignore",
        "TORCHINDUCTOR_CACHE_DIR": str(options.build.resolve() / "benchmarks" / "inductor"),
    }
    for library in libraries:
        for mode in modes if library in options.peers else []:
            command = [sys.executable, str(HERE / "peers.py"), library, *arguments, mode]
            contestants[f"{library}, {mode}"] = Contestant([*command, options.device], tuned)

    # The peers compile side by side, before anything is timed.
    for task in tasks:
        for contestant in contestants.values():
            contestant.ask(task)
        for contestant in contestants.values():
            contestant.answer()

    own = ["peak", "unfold_1", "unfold_20"] if "sample" in tasks else ["peak"]
    rates: Rates = defaultdict(dict)
    for _ in range(options.turns):
        for task in tasks + own:
            for name, contestant in contestants.items():
                if task in tasks or name == "unsmear":
                    rates[task][name] = max(rates[task].get(name, 0), contestant.time(task))
    for name, contestant in contestants.items():
        contestant.process.communicate()
        seen = {task: round(rates[task][name], 1) for task in tasks}
        print(f"{card}, {threads} thread(s), {name}: {contestant.about} {seen}", file=sys.stderr)
    return rates, contestants["unsmear"].about


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--cards", nargs="+", choices=PLAN, default=list(PLAN))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--device", default="cpu", help="where the networks run")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--eager", action="store_true", help="leave out torch.compile")
    options = parser.parse_args()

    rows = [
        "| Flow | Task | Threads | unsmear | Fastest peer | Ratio | Of FMA peak | To one thread |",
        "|-|-|-|-|-|-|-|-|",
    ]
    for card in options.cards:
        single: dict[str, float] = {}
        for threads in options.threads:
            rates, about = measure(card, threads, options)
            peak = rates.pop("peak")["unsmear"]
            print(f"FMA peak of one core: {peak / 1e9:.1f} GFLOP/s", file=sys.stderr)
            ours = {task: by_name.pop("unsmear") for task, by_name in rates.items()}
            for task, own in ours.items():
                peers = rates[task] or rates["sample"]
                best = max(peers, key=lambda name: peers[name])
                flop = about["flop_per_step" if task == "train" else "flop_per_sample"]
                # These skip products, so their count of operations would flatter them.
                skips = task in ("event", "unfold_20")
                share = (
                    ""
                    if skips or options.device != "cpu"
                    else f"{own * flop / (peak * threads):.0%}"
                )
                if threads == 1:
                    single[task] = own
                scales = threads > 1 and task in single and task != "event"
                digits = 1 if task == "train" else 0
                cells = [
                    card,
                    TITLES[task],
                    str(threads),
                    f"{own:,.{digits}f}",
                    f"{peers[best]:,.{digits}f} ({best})",
                    f"{own / peers[best]:.1f}×",
                    share,
                    f"{own / single[task]:.2f}×" if scales else "",
                ]
                rows.append("| " + " | ".join(cells) + " |")
    print("\n".join(rows))


if __name__ == "__main__":
    main()
