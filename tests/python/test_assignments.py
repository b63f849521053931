"""The jet assignments that `unfold` writes, and what the report makes of them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import unsmear

CARD = {
    "truth": {"b": "parton[0]", "q": "parton[1]"},
    "reco": {"jets": {"from": "jets", "attributes": {"tag": "tag"}, "measures": ["b", "q"]}},
    "selection": {"wanted": "wanted > 0"},
    "training": {"steps": 200},
}
NAMES = ("jets_assignment", "jets_best_assignment", "jets_best_probability")


def particles(random, shape, pt=None):
    pt = 30 + random.exponential(30, shape) if pt is None else pt
    eta, phi = random.normal(size=shape), random.uniform(-np.pi, np.pi, shape)
    return np.stack([pt * np.cosh(eta), pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(eta)], -1)


def toy(events, seed):
    """Three jets are alike and in any order. Their tags are 2 for b, 1 for q and 0, with noise."""
    random = np.random.default_rng(seed)
    parton = particles(random, (events, 2))
    jets = particles(random, (events, 3))
    jets[:, :2] = parton + 0.02 * particles(random, (events, 2))
    tag = random.normal([2, 1, 0], 0.4, (events, 3))
    order = random.permuted(np.tile(np.arange(3), (events, 1)), axis=1)
    return {
        "parton": parton,
        "jets": np.take_along_axis(jets, order[..., None], 1),
        "tag": np.take_along_axis(tag, order, 1),
        "wanted": np.ones(events),
    }


def scattered(events):
    """Returns the jets among two soft ones and two places of padding, and where each has gone."""
    random = np.random.default_rng(9)
    count = len(events["jets"])
    others = np.concatenate([particles(random, (count, 2), 5), np.zeros((count, 2, 4))], 1)
    order = random.permuted(np.tile(np.arange(7), (count, 1)), axis=1)
    jets = np.take_along_axis(np.concatenate([events["jets"], others], 1), order[..., None], 1)
    tag = np.take_along_axis(np.pad(events["tag"], ((0, 0), (0, 4))), order, 1)
    return events | {"jets": jets, "tag": tag}, order.argsort(1)


@pytest.fixture(scope="module")
def toy_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("assignments") / "model.safetensors"
    unsmear.train(CARD, toy(2000, 1), output=path, threads=1, quiet=True)
    return path


def unfolded(model, events, **settings):
    return unsmear.unfold(model, events, 3, set=settings, threads=1, quiet=True)


def expect_moved(found, plain, places):
    """The assignments are those of `plain`, with each jet at its new place."""
    places = np.pad(places, ((0, 0), (0, 1)), constant_values=-1)
    for name in NAMES[:2]:
        indices = plain[name].reshape(len(places), -1)
        assert_array_equal(
            found[name].reshape(indices.shape), np.take_along_axis(places, indices, 1)
        )
    assert_allclose(found[NAMES[2]], plain[NAMES[2]], rtol=1e-5)


@pytest.mark.parametrize(
    ("source", "crowded"),
    [("jets[pt(jets) > 20]", 0), ("sort(jets)[:3]", 0), ("jets", 8), ("sort(jets, eta(jets))", 8)],
)
def test_indices_are_those_of_the_stored_list(toy_model, source, crowded):
    plain = toy(60, 2)
    events, places = scattered(plain)
    found = unfolded(toy_model, events, **{"reco.jets.from": source})
    assert_array_equal(found["flags"] & 11, crowded)
    expect_moved(found, unfolded(toy_model, plain), places)
    best = np.take_along_axis(events["jets"], found["jets_best_assignment"][..., None], 1)
    assert np.mean(np.linalg.norm(best - plain["parton"], axis=-1) < 15) > 0.8


def test_a_slice_and_a_merge_count_from_the_start(toy_model):
    plain = toy(20, 3)
    expected = unfolded(toy_model, plain)
    jets, tag = (np.concatenate([plain[name][:, :2], plain[name]], 1) for name in ("jets", "tag"))
    found = unfolded(
        toy_model, plain | {"jets": jets, "tag": tag}, **{"reco.jets.from": "jets[2:]"}
    )
    expect_moved(found, expected, np.tile([2, 3, 4], (20, 1)))

    # The first list ends in padding, which counts.
    first = {"jets": jets[:, :2] * [[1], [0]], "tag": tag[:, :2]}
    second = {"more": jets[:, 3:], "more_tag": tag[:, 3:]}
    settings = {
        "reco.jets.from": "merge(jets, more)",
        "reco.jets.attributes.tag": "merge(tag, more_tag)",
    }
    found = unfolded(toy_model, plain | first | second, **settings)
    expect_moved(found, expected, np.tile([0, 2, 3], (20, 1)))


def test_every_format_has_them_and_unusable_events_have_none(program, toy_model):
    plain = toy(8, 4)
    plain["wanted"][1] = 0
    plain["jets"][4, 0, 1] = np.nan
    events, places = scattered(plain)
    arrays = unfolded(toy_model, events)
    assert list(arrays["flags"] & 3) == [0, 2, 0, 0, 1, 0, 0, 0]
    expect_moved(arrays, unfolded(toy_model, plain), places)
    assert [arrays[name].shape for name in NAMES] == [(8, 3, 2), (8, 2), (8,)]
    assert (arrays[NAMES[0]][[1, 4]] == -1).all()
    assert_array_equal(arrays[NAMES[1]].max(1) == -1, arrays["flags"] & 3 > 0)
    assert_array_equal(np.isnan(arrays[NAMES[2]]), arrays["flags"] & 3 > 0)

    unsmear.convert(events, "in.h5", quiet=True)
    for output in ("out.h5", "out.parquet", "out.root"):
        program("unfold", toy_model, "in.h5", "-n", 3, "-o", output)
        found = unsmear.convert(output, quiet=True)
        for name in NAMES:
            expected = arrays[name]
            if output != "out.h5":
                expected = expected.reshape(-1, 2) if name == NAMES[0] else expected.repeat(3, 0)
            assert_array_equal(found[name], expected, strict=True)


@pytest.mark.parametrize("name", NAMES)
def test_a_kept_column_of_the_same_name_is_refused(toy_model, name):
    with pytest.raises(unsmear.InputError, match=f"two columns named '{name}'"):
        unfolded(toy_model, toy(5, 5) | {name: np.zeros(5)}, **{"data.keep": [name]})


def test_the_report_judges_the_assignment_and_draws_its_jets(toy_model):
    events = toy(1000, 6)
    numbers = unsmear.report(toy_model, events, samples=5, threads=1, quiet=True).numbers
    found = unfolded(toy_model, events)
    best = np.take_along_axis(events["jets"], found["jets_best_assignment"][..., None], 1)

    overall = numbers["assignment"]["overall"]
    right = (np.linalg.norm(best - events["parton"], axis=-1) < 15).all(1).mean()
    assert overall["right"] == pytest.approx(right, abs=0.03)
    assert overall["probability"] == pytest.approx(found["jets_best_probability"].mean())
    outcomes = {check["kind"]: check["outcome"] for check in numbers["checks"]}
    for kind in ("best assignment", "lost jets", "sampled assignments"):
        assert outcomes[kind] in ("passed", "tolerated")

    curves = {own["name"]: own["histograms"] for own in numbers["regions"][0]["observables"]}
    for name, jet in {"pt(b)": best[:, 0], "pt(q)": best[:, 1], "pt(b + q)": best.sum(1)}.items():
        expected, _ = np.histogram(np.hypot(jet[:, 1], jet[:, 2]), curves[name]["edges"])
        assert_array_equal(curves[name]["reco"]["contents"], expected)


def test_the_report_fails_a_model_whose_probabilities_are_wrong(toy_model):
    events = toy(1000, 7)
    events["tag"] += np.random.default_rng(8).normal(0, 0.7, events["tag"].shape)
    verdict = unsmear.report(toy_model, events, samples=5, threads=1, quiet=True).numbers["verdict"]
    assert {"best assignment", "sampled assignments"} <= {
        own["check"] for own in verdict["failures"]
    }


def test_a_resonance_that_the_card_leaves_out_keeps_its_peak():
    def mass(pair):
        total = pair.sum(-2)
        return np.sqrt(total[..., 0] ** 2 - (total[..., 1:] ** 2).sum(-1))

    events = toy(1500, 10)
    random = np.random.default_rng(11)
    factor = (random.normal(90, 1, 1500) / mass(events["parton"]))[:, None, None]
    events["parton"] *= factor
    events["jets"] *= factor * random.lognormal(0, 0.15, (1500, 3, 1))
    unsmear.train(CARD, events, output="m.safetensors", set={"training.steps": 50}, quiet=True)
    few = {name: values[:200] for name, values in events.items()}
    assert np.std(mass(unfolded("m.safetensors", few)["parton"])) == pytest.approx(1, abs=0.2)
