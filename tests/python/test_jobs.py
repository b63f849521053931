import html
import inspect
import json
import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors import safe_open
from safetensors.numpy import load_file

import unsmear


def test_every_command_is_a_function_and_every_option_a_keyword(program):
    listing = program("--help").partition("SUBCOMMANDS:")[2].splitlines()
    commands = {line.split()[0] for line in listing if line[2:3].isalpha()}
    assert "unfold" in commands
    assert commands <= set(unsmear.__all__)
    for command in commands:
        options = set(re.findall(r"^ +(?:-\w, +)?--([\w-]+)", program(command, "--help"), re.M))
        keywords = set(inspect.signature(getattr(unsmear, command)).parameters)
        keywords = {name.replace("_", "-").replace("columns", "column") for name in keywords}
        assert options - keywords <= {"help", "json" if command == "inspect" else ""}, command
        assert keywords - options <= {"card", "data", "folder", "model", "others", "shards"}


def test_unfolding_gives_the_programs_samples(program, model, sample_file, sample):
    program("unfold", model, sample_file, "-n", 30, "--seed", 7, "-o", "out.h5")
    expected = unsmear.convert("out.h5")
    unfolded = unsmear.unfold(model, {"detector": sample["detector"]}, 30, seed=7)
    assert unfolded["parton"].shape == (5000, 30, 4, 4)
    assert set(unfolded) == set(expected)
    for name in expected:
        assert_array_equal(unfolded[name], expected[name], strict=True)
    assert unfolded.provenance["seed"] == "7"

    w = unfolded["parton"][:, :, 2:].astype(np.float64).sum(axis=2)
    mass = np.sqrt(w[..., 0] ** 2 - (w[..., 1:] ** 2).sum(axis=-1))
    assert_allclose(unfolded.evaluate("mass(parton[2] + parton[3])"), mass, rtol=1e-6)


def test_a_dict_trains_the_programs_model(program, toy, toy_card):
    unsmear.convert(toy, "toy.parquet")
    Path("card.toml").write_text('truth.t = "t"\nreco.x = "x"\ntraining.steps = 100\n')
    program("train", "card.toml", "--data", "toy.parquet", "--threads", 1, "-o", "file.model")
    model = unsmear.train(toy_card, toy, threads=1)
    ours, theirs = load_file(model.path), load_file("file.model")
    assert ours.keys() == theirs.keys()
    for name in ours:
        assert_array_equal(ours[name], theirs[name])
    with safe_open(model.path, "np") as opened:
        assert json.loads(opened.metadata()["unsmear"])["spec"] == model.card

    posterior = unsmear.unfold(model, {"x": [1.0]}, 4000)["t"]
    assert posterior.mean() == pytest.approx(0.8, abs=0.08)
    assert posterior.var() == pytest.approx(0.2, abs=0.05)


def test_cards_and_settings_take_pythons_values(toy, toy_card):
    toy_card["data"] = {"files": toy, "keep": ("x",)}
    toy_card["truth"] = {"t": {"from": "t", "range": np.array([-9, np.inf])}}
    settings = {"training.steps": np.int64(3), "selection.cut": "x > 0", "network.hidden": [4]}
    card = unsmear.train(toy_card, set=settings, threads=1).card
    assert card["truth"]["t"]["range"] == [-9, "inf"]
    assert (card["training"]["steps"], card["network"]["hidden"]) == (3, [4])

    unfolded = unsmear.unfold(unsmear.train(card, toy, threads=1), toy, 1)
    assert_array_equal(unfolded["x"], toy["x"])
    assert_array_equal(np.isnan(unfolded["t"][:, 0]), toy["x"] <= 0)


def test_a_draft_trains(toy):
    events = {"true_t": toy["t"], "x": toy["x"]}
    draft = unsmear.init(events)
    assert tomllib.loads(draft)["truth"] == {"true_t": "true_t"}
    model = unsmear.train(draft, events, set={"training.steps": 1}, threads=1)
    assert model.provenance["training_events"] == "4000"


def test_a_temporary_model_lasts_as_long_as_its_object(toy, toy_card):
    model = unsmear.train(toy_card, toy, set={"training.steps": 1}, threads=1)
    path, saved, content = model.path, model.save("saved"), model.path.read_bytes()
    del model
    assert not path.parent.exists()
    assert saved.path.read_bytes() == content


def test_folding(toy, toy_card):
    model = unsmear.train(toy_card | {"task": "fold"}, toy, threads=1)
    folded = unsmear.fold(model, {"t": np.ones(4000)})["x"]
    assert folded.shape == (4000, 1)
    assert (folded.mean(), folded.std()) == pytest.approx((1, 0.5), abs=0.08)


def test_generating_and_its_report(toy):
    card = {"task": "generate", "truth": {"t": "t", "x": "x"}, "training": {"steps": 100}}
    model = unsmear.train(card, {name: values[:3000] for name, values in toy.items()}, threads=1)
    assert unsmear.generate(model, 4000).evaluate("x - t").std() == pytest.approx(0.5, abs=0.05)

    # The test events must not pass for those of the training.
    with pytest.warns(unsmear.UnsmearWarning, match="were in memory"):
        report = unsmear.report(model, {name: values[3000:] for name, values in toy.items()})
    assert report.numbers["verdict"]["summary"] in repr(report)
    assert report.warnings == report.numbers["warnings"]
    assert "<svg" in report.html
    assert html.escape(report.html.partition("<body")[2]) in report._repr_html_()


@pytest.fixture
def shifted():
    """The toy's reco side, where t has the mean 0.5."""
    return {"x": np.random.default_rng(2).normal(0.5, np.sqrt(1.25), 4000)}


def test_adapting(toy, toy_card, shifted):
    model = unsmear.train(toy_card, toy, threads=1)
    adapted, report = unsmear.adapt(model, shifted, toy, iterations=0, threads=1)
    assert report.numbers["changed"]
    means = [np.nanmean(unsmear.unfold(own, shifted, 4)["t"]) for own in (model, adapted)]
    assert means == pytest.approx([0.4, 0.5], abs=0.05)


def test_cross_sections(toy, toy_card, shifted):
    card = {
        "analysis": toy_card,
        "luminosity": {"inverse_pb": 100},
        "simulation": {"files": toy, "complete": True},
        "data": {"files": shifted},
        "observables": {"t": {"from": "t", "bins": [-0.5, 0.5, 1.5]}},
        "uncertainties": {"replicas": 2, "trainings": 0, "priors": 0},
        "checks": {"closure_replicas": 0, "pseudo_experiments": 0, "omnifold_iterations": 0},
    }
    result = unsmear.xsec(card, "result", threads=1).numbers
    assert result["observables"][0]["values"] == pytest.approx([40 * 0.3413] * 2, rel=0.07)
    with pytest.raises(unsmear.InputError, match="<analysis>: mmd.masses names 'W'"):
        unsmear.xsec(card, "other", set={"analysis": toy_card | {"mmd": {"masses": "W"}}})


def test_measuring(stored):
    settings = {"fit.most_points": 256, "fit.precision": 0.1, "fit.luminosity": 1}
    events = unsmear.convert(stored / "thj_events.h5")
    result = unsmear.measure(stored / "measure_1.safetensors", events, set=settings)
    assert result["log_likelihood"].shape == (3, len(result["alpha"]))
    assert_allclose(result["log_likelihood"][:, 90], [-70.977, -66.166, -60.179], atol=0.05)
    assert result.fit["events"] == 3


@pytest.fixture
def jets():
    """Signal peaks in a flat mass, and is higher in x, which also rises with the mass."""
    random = np.random.default_rng(3)
    label = random.random(6000) < 0.4
    mass = np.where(label, random.normal(90, 10, label.size), random.uniform(50, 150, label.size))
    return {"label": label, "mass": mass, "x": random.normal(label + mass / 50)}


def test_tagging(jets):
    model = unsmear.train(unsmear.init(jets), jets, threads=1)
    passes = unsmear.tag(model, jets, working_point=70)["passes"]
    assert passes[jets["label"]].mean() == pytest.approx(0.7, abs=0.04)
    assert passes[~jets["label"]].mean() == pytest.approx(0.317, abs=0.05)  # Φ(Φ⁻¹(0.7) − 1)


def test_scanning(jets):
    scan = unsmear.scan(unsmear.init(jets), jets, points=1, set={"training.steps": 5}, threads=1)
    assert len(scan.numbers["taggers"]) == 8
    assert "<svg" in scan.html


def test_shards_merge_to_the_whole(model, sample):
    for i in range(2):
        unsmear.unfold(model, sample, 30, shard=(i, 2), output=f"{i}.shard")
    unsmear.merge("*.shard", "all.h5")
    whole = unsmear.unfold(model, sample, 30)
    assert_array_equal(unsmear.convert("all.h5")["parton"], whole["parton"])


def test_a_sampled_network_differs_from_the_mean_one(model, detector):
    mean, sampled = (unsmear.unfold(model, {"detector": detector}, network=k) for k in (None, 2))
    assert sampled.provenance["network"] == "2"
    assert not np.array_equal(mean["parton"], sampled["parton"])


def test_events_in_a_file_say_where_they_are(model, detector):
    unfolded = unsmear.unfold(model, {"detector": detector}, 2, output="out.root")
    assert unsmear.inspect(unfolded.path)["events"] == 400
    with pytest.raises(unsmear.InputError, match="out.root"):
        unfolded["parton"]


@pytest.mark.skipif(
    not (unsmear._installation.prefix() / "libexec" / "unsmear-simulate").exists(),
    reason="UNSMEAR_SIMULATE is off",
)
def test_simulating():
    card = {"extends": unsmear.examples() / "simulate" / "zw.toml", "pythia": {"23:m0": 120}}
    events = unsmear.convert(unsmear.simulate(card, 20, "zw.h5", threads=1))
    assert np.median(events.evaluate("mass(parton[0] + parton[1])")) == pytest.approx(120, abs=3)
    with pytest.raises(unsmear.InputError, match="pythai"):
        unsmear.simulate(card, 20, "zw.h5", set={"pythai.x": 1})
