"""Sources, slices and predictions of one `xsec` result, as other programs read its files."""

import json
import math
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import uproot
from numpy.testing import assert_allclose

import unsmear

X_EDGES, Y_EDGES, OWN_EDGES = [-2, -0.5, 0.5, 2], [0, 0.7, 2], [[-2, 0, 1, 2], [-2, 0.3, 2]]
FACTORS = np.array([1, 1.04, 0.98, 1.01, 1.02])

# YODA's module loads ROOT's, which the other tests must not find loaded.
READ_YODA = """
import json, sys, yoda
objects, path = yoda.read(sys.argv[1]), sys.argv[2]
own = objects[path]
print(json.dumps([
    list(own.xEdges()), [each.val() for each in own.bins()], own.annotation("Slice"),
    objects[path + "-covariance"].bin(2, 2).val(), own.bin(1).errDownUp("sys,sf_mu")[1],
    objects[path.replace("-slice1", "") + "-covariance"].bin(5, 5).val(),
]))
"""


def events(count, seed, mean=0.0, efficiency=0.8):
    random = np.random.default_rng(seed)
    x, y, seen_x, seen_y = random.normal(size=(4, count))
    truth = {"x": x + mean, "y": y}
    reco = {"rx": x + mean + 0.3 * seen_x, "ry": y + 0.3 * seen_y}
    return truth | reco | {"seen": 1.0 * (random.random(count) < efficiency)}


def normal_shares(edges, mean=0.0):
    return np.diff([math.erf((edge - mean) / math.sqrt(2)) / 2 for edge in edges])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("publication")


@pytest.fixture(scope="module")
def result(folder):
    """The data have 60 pb, and x has the mean 0.3."""
    simulation = events(12_000, 1)
    ones = np.ones(12_000)
    simulation |= {"list": np.outer(ones, FACTORS), "sf_e_up": 1.03 * ones, "sf_mu_up": 1.05 * ones}
    theory = events(20_000, 4, 0.3)
    reco = {name: {"from": name, "measures": name[1]} for name in ("rx", "ry")}
    analysis = {"truth": {"x": "x", "y": "y"}, "reco": reco, "selection": {"seen": "seen"}}
    each = {"simulation": {"scale_factor": "list[{1..}]"}}
    card = {
        "analysis": analysis | {"training": {"steps": 100}},
        "luminosity": {"inverse_pb": 100, "uncertainty": 0.02},
        "simulation": {"files": simulation, "cross_section_pb": 60},
        "data": {"files": events(6000, 2, 0.3)},
        "observables": {
            "x": {"from": "x", "bins": X_EDGES},
            "xy": {"from": "x", "bins": OWN_EDGES, "slices": {"from": "abs(y)", "bins": Y_EDGES}},
        },
        "systematics": {
            "sf": {"up": {"simulation": {"scale_factor": "sf_{*}_up"}}},
            "scale": {"rule": "envelope", "each": each},
            "pdf": {"rule": "hessian_pairs", "each": each},
            "shower": {"alternative": {"files": events(12_000, 3, efficiency=0.64)}},
        },
        "predictions": {
            "right": {"files": {"x": theory["x"], "y": theory["y"]}, "cross_section_pb": 60},
            "double": {"values": {"x": list(120 * normal_shares(X_EDGES, 0.3) / np.diff(X_EDGES))}},
        },
        "uncertainties": {"replicas": 30, "trainings": 0},
        "checks": {"closure_replicas": 0, "pseudo_experiments": 0, "omnifold_iterations": 0},
        "output": {"rivet": "TEST_2027_I1", "events": "none"},
    }
    card["checks"]["stress"] = False
    return unsmear.xsec(card, folder, threads=1, quiet=True).numbers


def test_slices_have_the_true_densities(result):
    sliced = result["observables"][1]
    truth = [
        60 * 2 * share / depth * normal_shares(edges, 0.3) / np.diff(edges)
        for share, depth, edges in zip(
            normal_shares(Y_EDGES), np.diff(Y_EDGES), OWN_EDGES, strict=True
        )
    ]
    assert [own["edges"] for own in sliced["slices"]] == OWN_EDGES
    assert_allclose(sliced["values"], np.concatenate(truth), rtol=0.12)  # 3.5 σ in the smallest


def test_rules_give_what_arithmetic_says(result):
    total = result["values"][0]
    errors = {name: math.sqrt(own[0][0]) / total for name, own in result["covariance"].items()}
    shifts = 1 / FACTORS[1:] - 1
    expected = {"sf_e": 1 - 1 / 1.03, "sf_mu": 1 - 1 / 1.05, "scale": abs(shifts).max()}
    expected["pdf"] = np.linalg.norm(shifts[::2] - shifts[1::2]) / 2
    assert {name: errors[name] for name in expected} == pytest.approx(expected, abs=0.002)
    assert errors["shower"] == pytest.approx(0.25, abs=0.035)
    assert result["members"]["pdf"] == ["1", "2", "3", "4"]


def test_predictions_are_tested(result):
    absolute, shapes = result["predictions"], result["normalised"]["predictions"]
    gap = np.subtract(result["values"], absolute["right"]["values"])[4:]
    covariance = np.array(result["covariance"]["total"])[4:, 4:]
    covariance += np.diag(np.square(absolute["right"]["errors"][4:]))
    test = absolute["right"]["tests"]["xy"]
    assert test["chi2"] == pytest.approx(gap @ np.linalg.solve(covariance, gap))
    assert (test["degrees_of_freedom"], shapes["right"]["tests"]["xy"]["degrees_of_freedom"]) == (
        5,
        4,
    )
    assert min(test["p_value"], shapes["double"]["tests"]["x"]["p_value"]) > 0.001
    assert absolute["double"]["tests"]["x"]["p_value"] < 0.01
    assert shapes["simulation"]["tests"]["x"]["p_value"] < 1e-6
    assert list(absolute["double"]["tests"]) == ["x"]


@pytest.mark.parametrize("normalised", [False, True])
def test_every_format_holds_the_same_numbers(result, folder, normalised):
    numbers = (result["normalised"] if normalised else result)["observables"][1]
    values, errors = numbers["values"][3:], numbers["errors"][3:]

    with uproot.open(folder / "histograms.root") as file:
        spectrum = file["normalised-spectra/" * normalised + "xy/slice1/cross_section"]
        assert_allclose([spectrum.values(), spectrum.errors()], [values, errors])

    path = "/REF/TEST_2027_I1/xy-slice1" + "-normalised" * normalised
    command = [sys.executable, "-c", READ_YODA, folder / "histograms.yoda", path]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    edges, contents, name, variance, shift, in_all_slices = json.loads(printed)
    assert in_all_slices == variance
    assert (edges, name) == (OWN_EDGES[1], "0.7 <= abs(y) < 2")
    assert_allclose([*contents, variance], [*values, errors[1] ** 2], rtol=1e-6)
    assert shift / values[0] == pytest.approx(0 if normalised else 1 / 1.05 - 1, abs=0.003)

    index = Path(folder, "hepdata/submission.yaml").read_text()
    name = "xy" + ", normalised" * normalised
    table = re.search(f'name: "{name}".*?data_file: "(.*?)"', index, re.DOTALL)[1]
    text = Path(folder, "hepdata", table).read_text()
    ranges = np.array(re.findall(r"low: (\S+), high: (\S+)}", text), float)
    assert ranges[[4, 9]].tolist() == [[0.7, 2], [0.3, 2]]
    assert_allclose(np.array(re.findall(r"- value: (\S+)", text)[3:], float), values, rtol=1e-6)
    assert text.count('"stat,data", symerror') == text.count('"sys,shower"') == 5
    assert normalised or text.count("asymerror") == 10  # The luminosity and the envelope


def test_the_unbinned_result_gives_the_published_bins_and_sources(result, folder):
    (path,) = folder.glob("**/weights.h5")
    found = unsmear.histogram(path, "x", X_EDGES)
    numbers = json.loads(path.with_name("result.json").read_text())
    assert_allclose(found.values, numbers["values"][1:4], rtol=1e-5)
    for name in ("luminosity", "sf_mu", "scale", "pdf", "shower"):
        published = np.array(numbers["covariance"][name])[1:4, 1:4]
        assert_allclose(found.sources[name], published, rtol=1e-3)

    # The card names no such spectrum. x − y is normal about 0.3, with the variance 2.
    edges = np.array([-2, 0, 1, 3])
    later = unsmear.histogram(path, "x - y", edges, without=["shower", "luminosity"])
    assert_allclose(later.values, 60 * normal_shares(edges / 2**0.5, 0.3 / 2**0.5), rtol=0.07)
