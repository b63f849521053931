"""Unfolds six observables of jets with `unsmear xsec` and with the omnifold package, side by side.

    python omnifold_peer.py FOLDER UNSMEAR [--only package|unsmear] [--seed N]

FOLDER holds jets_simulation.h5 and jets_nature.h5, with the columns true_V and reco_V for each V in
VARIABLES. The second file stands for the data, and its own truth is the answer. Every method gets
all seven variables, and loses the same 2% of the events to the selection.

The package runs three times with its default network and settings, on standardised inputs. Its
weights are then scaled to the number of selected events, which removes the noise of its
normalisation. It needs `pip install omnifold h5py`. `xsec` runs with all its replicas and checks,
and with 30 weight variations.
"""

import argparse
import contextlib
import json
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

VARIABLES = ["pt", "mass", "n", "width", "tau2", "ptd", "d12"]
OBSERVABLES = VARIABLES[1:]
EFFICIENCY = 0.98
PACKAGE_RUNS = 3
VARIATIONS = 30


@dataclass
class Jets:
    truth: np.ndarray
    reco: np.ndarray
    selected: np.ndarray


def read(path: Path, random: np.random.Generator) -> Jets:
    with h5py.File(path) as file:
        truth, reco = (
            np.column_stack([file[f"{level}_{name}"][:] for name in VARIABLES]).astype(float)
            for level in ("true", "reco")
        )
    return Jets(truth, reco, random.random(len(truth)) < EFFICIENCY)


def deciles(values: np.ndarray) -> np.ndarray:
    inner = np.unique(np.quantile(values, np.arange(1, 10) / 10).round(4)) + 1e-5
    return np.concatenate([[-1], inner, [1e4]])


def spectra(jets: Jets, edges: list[np.ndarray], weights: np.ndarray | None = None) -> np.ndarray:
    columns = zip(jets.truth.T[1:], edges, strict=True)
    return np.concatenate([np.histogram(x, bins, weights=weights)[0] for x, bins in columns])


def run_package(simulation: Jets, data: Jets, seed: int) -> tuple[np.ndarray, float]:
    """The simulated events' weights, and the CPU seconds without loading TensorFlow."""
    import omnifold
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    tf.keras.utils.set_random_seed(seed)
    # Keras 3 needs this to copy the package's models.
    tf.keras.utils.register_keras_serializable()(omnifold.net.weighted_binary_crossentropy)

    def standardised(values: np.ndarray, like: np.ndarray) -> np.ndarray:
        return np.asarray((values - like.mean(0)) / like.std(0), dtype=np.float32)

    truth = standardised(simulation.truth, simulation.truth)
    share = len(data.truth) / len(truth)
    start = time.process_time()
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(sys.stderr):
        measured = omnifold.DataLoader(standardised(data.reco[data.selected], simulation.reco))
        simulated = omnifold.DataLoader(
            standardised(simulation.reco, simulation.reco),
            pass_reco=simulation.selected,
            gen=truth,
            weight=np.full(len(truth), share, np.float32),
        )
        models = [omnifold.MLP(len(VARIABLES)) for _ in range(2)]
        method = omnifold.MultiFold("jets", *models, measured, simulated, scratch, scratch)
        method.Unfold()
        weights = method.reweight(truth, method.model2, batch_size=1000)
    weights *= data.selected.sum() / weights[simulation.selected].sum()
    return weights, time.process_time() - start


def write_cards(folder: Path, simulation: Jets, data: Jets, edges: list[np.ndarray]) -> None:
    with h5py.File(folder / "simulation.h5", "w") as file:
        file["ok"] = simulation.selected.astype(float)
        for i, name in enumerate(VARIABLES):
            file[f"true_{name}"] = simulation.truth[:, i]
            file[f"reco_{name}"] = simulation.reco[:, i]
        # Each variation tilts the truth by about 5% along a random direction.
        ranks = simulation.truth.argsort(0).argsort(0) / len(simulation.truth) - 0.5
        directions = np.random.default_rng(0).normal(size=(len(VARIABLES), VARIATIONS))
        file["variation"] = np.exp(0.07 * ranks @ directions)
    with h5py.File(folder / "data.h5", "w") as file:
        file["ok"] = np.ones(data.selected.sum())
        for i, name in enumerate(VARIABLES):
            file[f"reco_{name}"] = data.reco[data.selected, i]
    analysis = [
        '[selection]\nok = "ok > 0"\n[truth]',
        *(f'true_{v} = "true_{v}"' for v in VARIABLES),
        "[reco]",
        *(f'reco_{v} = {{ from = "reco_{v}", measures = "true_{v}" }}' for v in VARIABLES),
    ]
    measurement = [
        'analysis = "analysis.toml"\n[luminosity]\ninverse_pb = 1\n[data]\nfiles = ["data.h5"]',
        f'[simulation]\nfiles = ["simulation.h5"]\ncross_section_pb = {len(data.truth)}',
        '[systematics.tilts]\nrule = "hessian"\neach.simulation.reweight = "variation[{*}]"',
        '[fiducial]\nregion = "true_pt > 0"\n[observables]',
        *(
            f'jet_{v} = {{ from = "true_{v}", bins = {bins.tolist()} }}'
            for v, bins in zip(OBSERVABLES, edges, strict=True)
        ),
    ]
    (folder / "analysis.toml").write_text("\n".join(analysis) + "\n")
    (folder / "xsec.toml").write_text("\n".join(measurement) + "\n")


def run_unsmear(program: Path, folder: Path, settings: list[str]) -> tuple[np.ndarray, float]:
    """The bins' values, and the CPU seconds of the whole result, with its replicas and checks."""

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start = spent()
    with tempfile.TemporaryDirectory() as output:
        command = [str(program), "xsec", "xsec.toml", "-o", output, "--threads", "1"]
        command += [word for setting in settings for word in ("--set", setting)]
        subprocess.run(command, cwd=folder, stdout=sys.stderr, check=True)
        result = json.loads((Path(output) / "result.json").read_text())
    return np.array(result["values"][1:]), spent() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("unsmear", type=Path)
    parser.add_argument("--only", choices=["package", "unsmear"])
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    random = np.random.default_rng(arguments.seed)
    simulation = read(arguments.folder / "jets_simulation.h5", random)
    data = read(arguments.folder / "jets_nature.h5", random)
    edges = [deciles(values) for values in simulation.truth.T[1:]]
    truth = spectra(data, edges)

    def show(method: str, values: np.ndarray, seconds: float) -> None:
        gaps = values / truth - 1
        parts = np.split(gaps, np.cumsum([len(bins) - 1 for bins in edges])[:-1])
        cells = " | ".join(f"{np.sqrt(np.mean(part**2)):.2%}" for part in [*parts, gaps])
        print(f"| {method} | {cells} | {seconds:.0f} s |", flush=True)

    print(f"| Method | {' | '.join(OBSERVABLES)} | All | CPU time |")
    print("|-" * (len(OBSERVABLES) + 3) + "|")
    show("No unfolding", spectra(simulation, edges) * len(data.truth) / len(simulation.truth), 0)
    if arguments.only != "unsmear":
        for run in range(1, PACKAGE_RUNS + 1):
            weights, seconds = run_package(simulation, data, PACKAGE_RUNS * arguments.seed + run)
            show(f"omnifold package, run {run}", spectra(simulation, edges, weights), seconds)
    if arguments.only != "package":
        with tempfile.TemporaryDirectory() as scratch:
            write_cards(Path(scratch), simulation, data, edges)
            for method, settings in ("xsec", []), ("xsec, OmniFold", ["method.name=omnifold"]):
                show(method, *run_unsmear(arguments.unsmear.resolve(), Path(scratch), settings))
        memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        print(f"\nxsec took at most {memory / 1e6:.2f} GB.")


if __name__ == "__main__":
    main()
