"""Assigns the jets of all-hadronic top pairs with unsmear and the spanet package, side by side.

    python spanet_peer.py UNSMEAR MODEL TRAIN.h5 TEST.h5... [--runs NETWORK:SECONDS...] [--seed N]

MODEL is examples/tt_had.toml, trained on TRAIN.h5. Each file holds that card's datasets, or has
SPANet's own layout. The score is the share of wholly right assignments among the events in which
each quark has a jet of its own. All times are CPU times of one thread, without start-up.

The network, its loss and its choice of jets are the package's. The training loop is not, so that
the learning rate can end with the given seconds and none of them go to logging, validation, padding
or events without a whole top. Each epoch turns and mirrors the events anew. It needs PyTorch and
`pip install spanet==2.1.1`.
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
from typing import Any

import h5py
import numpy as np
import torch

TOPS, QUARKS = ["t1", "t2"], ["b", "q1", "q2"]
WARM_UP = 0.05
# Chosen on events held out of the training file.
SMALL = {
    "hidden_dim": 32,
    "initial_embedding_dim": 32,
    "position_embedding_dim": 8,
    "num_encoder_layers": 2,
    "num_branch_embedding_layers": 0,
    "num_branch_encoder_layers": 1,
    "num_detector_layers": 0,
    "transformer_type": "NormFirst",
    "batch_size": 128,
    "learning_rate": 0.012,
    "l2_penalty": 0.05,
    "gradient_clip": 1.0,
}
NETWORKS = {
    "small": SMALL,
    "medium": SMALL
    | {
        "hidden_dim": 48,
        "initial_embedding_dim": 48,
        "num_encoder_layers": 4,
        "learning_rate": 0.006,
    },
    # The authors' example for top pairs, but for balance_particles: without events that lack both
    # tops, that leaves the others almost no weight.
    "published": {
        "hidden_dim": 64,
        "num_encoder_layers": 6,
        "num_branch_embedding_layers": 3,
        "num_branch_encoder_layers": 3,
        "num_jet_encoder_layers": 2,
        "num_detector_layers": 2,
        "linear_block_type": "GRU",
        "transformer_type": "Gated",
        "batch_size": 32,
        "learning_rate": 0.0015,
        "l2_penalty": 0.0002,
    },
}


@dataclass
class Events:
    jets: np.ndarray  # (events, jets, 4), padded with zeros
    btag: np.ndarray
    right: np.ndarray  # (events, 6): each quark's own jet, or -1

    def __getitem__(self, rows: np.ndarray) -> "Events":
        return Events(self.jets[rows], self.btag[rows], self.right[rows])

    @property
    def count(self) -> np.ndarray:
        return np.count_nonzero(self.jets[..., 0], axis=1)


def polar(p: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    pt = np.hypot(p[..., 1], p[..., 2])
    return pt, np.arcsinh(p[..., 3] / pt.clip(1e-9)), np.arctan2(p[..., 2], p[..., 1])


def match(quarks: np.ndarray, jets: np.ndarray) -> np.ndarray:
    """Each quark's nearest jet within 0.4, unless that is another quark's too."""
    (_, eta, phi), (pt, jet_eta, jet_phi) = polar(quarks[:, :, None]), polar(jets[:, None])
    squares = (eta - jet_eta) ** 2 + np.arccos(np.cos(phi - jet_phi)) ** 2 + (pt == 0)
    nearest = np.where(squares.min(2) < 0.4**2, squares.argmin(2), -1)
    return np.where((nearest[:, :, None] == nearest[:, None]).sum(2) == 1, nearest, -1)


def read(path: Path) -> Events:
    with h5py.File(path) as file:
        if "TARGETS" not in file:
            jets = file["jets"][:].astype(float)
            return Events(jets, file["btag"][:], match(file["parton"][:].astype(float), jets))
        pt, eta, phi, mass, btag, real = (
            file["INPUTS/Source"][name][:] for name in ("pt", "eta", "phi", "mass", "btag", "MASK")
        )
        right = np.column_stack([file[f"TARGETS/{t}/{q}"][:] for t in TOPS for q in QUARKS])
    energy = np.hypot(pt * np.cosh(eta), mass)
    jets = np.stack([energy, pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(eta)], -1)
    return Events(jets * real[..., None], (btag * real).astype(int), right)


def is_right(found: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Up to an exchange of the tops, or of a W's quarks."""
    a, b = (x.reshape(-1, 2, 3) for x in (found, right))
    a, b = (np.concatenate([x[..., :1], np.sort(x[..., 1:])], -1) for x in (a, b))
    return (a == b).all((1, 2)) | (a == b[:, ::-1]).all((1, 2))


def inputs(events: Events, random: np.random.Generator | None = None) -> torch.Tensor:
    """The authors' inputs with a periodic azimuth, and the four-vector, which helps it learn."""
    pt, eta, phi = polar(events.jets)
    energy = events.jets[..., 0]
    mass = np.sqrt((energy**2 - (pt * np.cosh(eta)) ** 2).clip(0))
    if random is not None:
        signs = random.choice([-1, 1], (2, len(pt), 1))
        eta, phi = signs[0] * eta, signs[1] * phi + random.uniform(0, 2 * np.pi, (len(pt), 1))
    x, y = np.cos(phi), np.sin(phi)
    columns = [np.log1p(mass), np.log1p(pt), eta, x, y, events.btag]
    columns += [energy, pt * x, pt * y, pt * np.sinh(eta)]
    return torch.tensor(np.stack(columns, -1) * (pt > 0)[..., None], dtype=torch.float32)


def sources(values: torch.Tensor, count: np.ndarray) -> tuple[Any]:
    from spanet.dataset.types import Source

    places = count.max()
    return (Source(values[:, :places], torch.tensor(np.arange(places) < count[:, None])),)


def build(network: str, events: Events) -> Any:
    vars(np)["object"] = object  # The package uses this alias, which NumPy has dropped.
    import numba
    import spanet

    numba.set_num_threads(1)
    columns = {f"x{i}": x.numpy() for i, x in enumerate(inputs(events).unbind(2))}
    decay = {
        "INPUTS": {"SEQUENTIAL": {"Source": dict.fromkeys(columns, "normalize")}},
        "EVENT": dict.fromkeys(TOPS, QUARKS),
        "PERMUTATIONS": {"EVENT": [TOPS]} | dict.fromkeys(TOPS, [QUARKS[1:]]),
    }
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(sys.stderr):
        card, data = f"{scratch}/event.yaml", f"{scratch}/events.h5"
        Path(card).write_text(json.dumps(decay))
        with h5py.File(data, "w") as file:
            file.create_group("INPUTS/Source").update(columns | {"MASK": events.jets[..., 0] > 0})
            for i, name in enumerate(f"TARGETS/{t}/{q}" for t in TOPS for q in QUARKS):
                file[name] = events.right[:, i]
        options = spanet.Options(card, data, data)
        options.update_options(NETWORKS[network])
        options.partial_events, options.linear_activation = True, "gelu"
        model = spanet.JetReconstructionModel(options)
    model.log = lambda *_, **__: None
    return model


def train(model: Any, events: Events, seconds: float, random: np.random.Generator) -> float:
    """Returns the number of epochs that fitted into the seconds."""
    from spanet.dataset.types import AssignmentTargets, Batch

    options, count = model.options, events.count
    right = torch.tensor(events.right).view(-1, 2, 3)
    weights = [p for p in model.parameters() if p.requires_grad]
    optimiser = torch.optim.AdamW(weights, weight_decay=options.l2_penalty, fused=True)
    seen, start = 0, time.process_time()
    while True:
        values = inputs(events, random)
        order = np.argsort(count + random.random(len(count)))
        batches = np.array_split(order, max(1, len(order) // options.batch_size))
        random.shuffle(batches)
        for rows in batches:
            done = (time.process_time() - start) / seconds
            if done >= 1:
                return seen / len(count)
            rate = min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
            optimiser.param_groups[0]["lr"] = options.learning_rate * rate
            tops = [AssignmentTargets(top, (top >= 0).all(1)) for top in right[rows].unbind(1)]
            batch = Batch(sources(values[rows], count[rows]), None, tops, {}, {})
            optimiser.zero_grad()
            model.training_step(batch, 0).backward()
            if options.gradient_clip:
                torch.nn.utils.clip_grad_norm_(weights, options.gradient_clip, foreach=True)
            optimiser.step()
            seen += len(rows)


def run_package(model: Any, events: Events) -> tuple[np.ndarray, float]:
    """The assignments, and the CPU seconds for each event."""
    model.eval()
    model.predict(sources(inputs(events)[:2], events.count[:2]))  # numba compiles
    start = time.process_time()
    values, count, found = inputs(events), events.count, np.empty_like(events.right)
    for rows in np.array_split(np.argsort(count), max(1, len(count) // 256)):
        found[rows] = np.hstack(model.predict(sources(values[rows], count[rows])).assignments)
    return found, (time.process_time() - start) / len(count)


def run_unsmear(program: Path, model: Path, events: Events) -> tuple[np.ndarray, float]:
    """The assignments, and the CPU seconds for each event, with one sample of its momenta."""

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    seconds = []
    for size in 1, len(events.jets):  # The first run times the start-up.
        with tempfile.TemporaryDirectory() as scratch:
            data, output = f"{scratch}/events.h5", f"{scratch}/unfolded.h5"
            with h5py.File(data, "w") as file:
                file["jets"], file["btag"] = events.jets[:size], events.btag[:size]
            command = [str(program), "unfold", str(model), data, "-n", "1", "-o", output]
            start = spent()
            subprocess.run([*command, "--threads", "1", "--quiet"], stdout=sys.stderr, check=True)
            seconds.append(spent() - start)
            with h5py.File(output) as file:
                found = file["jets_best_assignment"][:]
    return found, (seconds[1] - seconds[0]) / (len(found) - 1)


def run_of(text: str) -> tuple[str, float]:
    network, _, seconds = text.partition(":")
    if network not in NETWORKS or not 0 < float(seconds) < np.inf:
        raise argparse.ArgumentTypeError(f"needs one of {', '.join(NETWORKS)}, and :SECONDS")
    return network, float(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in "unsmear", "model", "train":
        parser.add_argument(name, type=Path)
    parser.add_argument("tests", type=Path, nargs="+")
    runs = [("published", 115), ("small", 115), ("medium", 575)]
    parser.add_argument("--runs", type=run_of, nargs="*", default=runs, metavar="NETWORK:SECONDS")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    torch.set_num_threads(1)
    tests = {path.name: read(path) for path in arguments.tests}
    training = read(arguments.train)
    training = training[training.right.reshape(-1, 2, 3).min(2).max(1) >= 0]

    def show(method: str, name: str, found: np.ndarray, seconds: float) -> None:
        events = tests[name]
        right, whole = is_right(found, events.right), (events.right >= 0).all(1)
        parts = [right[whole & (events.count.clip(max=8) == jets)] for jets in (6, 7, 8)]
        cells = " | ".join(f"{part.mean():.1%} of {len(part)}" for part in [*parts, right[whole]])
        print(f"| {method} | {name} | {cells} | {seconds * 1e6:.0f} µs |", flush=True)

    print("| Method | Events | 6 jets | 7 jets | More | All | CPU time for an event |")
    print("|-" * 7 + "|")
    for name, events in tests.items():
        show("unsmear", name, *run_unsmear(arguments.unsmear.resolve(), arguments.model, events))
    for network, seconds in arguments.runs:
        torch.manual_seed(arguments.seed)
        model = build(network, training)
        epochs = train(model, training, seconds, np.random.default_rng(arguments.seed))
        method = f"SPANet, {network}, {seconds:.0f} s ({epochs:.1f} epochs)"
        for name, events in tests.items():
            show(method, name, *run_package(model, events))


if __name__ == "__main__":
    main()
