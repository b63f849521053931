"""Compares `unsmear xsec` with the omnifold package on the example of docs/xsec.md.

    python omnifold_peer.py FOLDER RESULT

FOLDER holds the example's four files, and RESULT is the output of `xsec`. It needs the packages
omnifold, tensorflow and h5py.

The package takes no background, so Z+jets joins the simulation as events without a truth. It leaves
misses at their prior weight in each iteration, and so converges slowly; they are therefore left out
of its training, and get its last truth-level classifier's weights, as in unsmear's cross-check.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import omnifold
import tensorflow as tf

BACKGROUND_EVENTS = 4100
ITERATIONS = 4


def pt(p: np.ndarray) -> np.ndarray:
    return np.hypot(p[..., 1], p[..., 2])


def eta(p: np.ndarray) -> np.ndarray:
    return np.arcsinh(p[..., 3] / pt(p))


def mass(p: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(p[..., 0] ** 2 - (p[..., 1:] ** 2).sum(-1), 0))


def observables(event: np.ndarray) -> list[np.ndarray]:
    z = event[:, 0] + event[:, 1]
    return [pt(z), np.abs(np.arctanh(z[:, 3] / z[:, 0])), pt(event[:, 3]), mass(event.sum(1))]


def features(event: np.ndarray) -> np.ndarray:
    z, w = event[:, 0] + event[:, 1], event[:, 2] + event[:, 3]
    pt_z, y_z, _, total_mass = observables(event)
    sizes = np.column_stack([pt(event), pt_z, pt(w), mass(z), mass(w), total_mass])
    return np.column_stack([np.log1p(sizes), eta(event), y_z]).astype(np.float32)


def read(path: Path) -> tuple[np.ndarray, np.ndarray, float]:
    """Truth, reco, and the picobarns that an event stands for."""
    with h5py.File(path) as file:
        share = float(file.attrs["cross_section_pb"]) / float(file.attrs["sum_of_weights"])
        return file["parton"][:].astype(float), file["detector"][:].astype(float), share


def unfold(folder: Path, luminosity: float) -> tuple[np.ndarray, np.ndarray]:
    """The simulation's fiducial truth, and its weights in picobarns."""
    truth, reco, share = read(folder / "zw_simulation.h5")
    data_truth, data_reco, data_share = read(folder / "zw_pseudo_data.h5")
    background = read(folder / "z_jets_simulation.h5")[1]
    added = read(folder / "z_jets_pseudo_data.h5")[1]
    selected, seen = reco[:, 0, 0] > 0, data_reco[:, 0, 0] > 0
    tilt = 1 + 0.3 * np.tanh((observables(data_truth[seen])[0] - 70) / 40)

    def beside(signal: np.ndarray, others: np.ndarray) -> np.ndarray:
        weights = np.full(len(others), BACKGROUND_EVENTS / len(others))
        return np.concatenate([signal, weights]).astype(np.float32)

    def scaled(event: np.ndarray, like: np.ndarray) -> np.ndarray:
        return (features(event) - features(like).mean(0)) / features(like).std(0)

    data = omnifold.DataLoader(
        scaled(np.concatenate([data_reco[seen], added]), reco[selected]),
        weight=beside(tilt * data_share * luminosity, added),
    )
    simulation = omnifold.DataLoader(
        scaled(np.concatenate([reco[selected], background]), reco[selected]),
        gen=scaled(np.concatenate([truth[selected], background]), truth[selected]),
        pass_gen=np.arange(selected.sum() + len(background)) < selected.sum(),
        weight=beside(np.full(selected.sum(), share * luminosity), background),
    )
    fiducial = (pt(truth) > [10, 10, 25, 25]).all(1) & (np.abs(eta(truth)) < 2.5).all(1)
    with tempfile.TemporaryDirectory() as scratch:
        models = [omnifold.MLP(data.reco.shape[1]) for _ in range(2)]
        method = omnifold.MultiFold(
            "zw", *models, data, simulation, scratch, scratch, niter=ITERATIONS, batch_size=512
        )
        method.Unfold()
        weights = method.reweight(scaled(truth[fiducial], truth[selected]), method.model2, 4096)
    return truth[fiducial], share * weights


def main() -> None:
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    tf.keras.utils.set_random_seed(1)
    # Keras 3 needs this to copy the package's models.
    tf.keras.utils.register_keras_serializable()(omnifold.net.weighted_binary_crossentropy)
    result = json.loads((Path(sys.argv[2]) / "result.json").read_text())
    start = time.process_time()
    events, weights = unfold(Path(sys.argv[1]), result["luminosity_inverse_pb"])
    print(f"The package took {time.process_time() - start:.0f} s of CPU time.")

    spectra = [
        np.histogram(values, observable["edges"], weights=weights)[0]
        for values, observable in zip(observables(events), result["observables"], strict=True)
    ]
    methods = {"unsmear xsec": result["values"]}
    methods |= {name: check["values"] for name, check in result["cross_checks"].items()}
    methods["omnifold package"] = np.concatenate([[weights.sum()], *spectra])
    methods["No unfolding: the simulation"] = result["prediction"]
    print("| Method | Fiducial | Bins, root mean square | Worst bin |\n|-|-|-|-|")
    for name, values in methods.items():
        gaps = 100 * (np.array(values) / result["truth"] - 1)
        spread, worst = np.sqrt(np.mean(gaps[1:] ** 2)), np.abs(gaps[1:]).max()
        print(f"| {name} | {gaps[0]:+.1f}% | {spread:.1f}% | {worst:.1f}% |")


if __name__ == "__main__":
    main()
