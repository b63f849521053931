"""A k-fold model gives each event the network that has not seen it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import unsmear

CARD = {
    "data": {"event_number": "event"},
    "truth": {"t": "t"},
    "reco": {"x": "x"},
    "training": {"steps": 200, "k_folds": 2},
}


@pytest.fixture(scope="module")
def events():
    """The truth is x + 2 in the even events, and x - 2 in the odd ones."""
    random = np.random.default_rng(1)
    x, event = random.normal(size=3000), random.permutation(3000) + 2**40
    return {"x": x, "t": x + random.normal(2 - 4 * (event % 2), 0.3), "event": event}


@pytest.fixture(scope="module")
def crossed(events, tmp_path_factory):
    path = tmp_path_factory.mktemp("k_folds") / "model.safetensors"
    unsmear.train(CARD, events, output=path, threads=1, quiet=True)
    return path


def test_an_event_gets_what_the_other_fold_has_taught(crossed, events):
    found = unsmear.unfold(crossed, events, 5, log_density=True, quiet=True)
    shift = np.median(found["t"], 1) - events["x"]
    assert np.mean(np.sign(shift) == 2 * (events["event"] % 2) - 1) > 0.99
    # A normal distribution of width 0.3 has the entropy 0.21.
    assert found["log_density"].mean() == pytest.approx(-0.21, abs=0.3)

    zero = unsmear.unfold(crossed, events, 5, set={"data.event_number": "0"}, quiet=True)
    even = events["event"] % 2 == 0
    assert_array_equal(zero["t"][even], found["t"][even])


def test_the_report_judges_each_event_by_its_own_network(crossed, events):
    def passes(own):
        return unsmear.report(crossed, own, samples=5, threads=1, quiet=True).numbers["verdict"]

    assert "calibration" in {own["check"] for own in passes(events)["failures"]}
    with pytest.warns(match="trained on these very events"):
        assert not passes(events | {"event": events["event"] + 1})["failures"]


@pytest.mark.parametrize("number", [0.5, np.nan, 2.0**53])
def test_a_number_must_be_whole_and_exact(crossed, number):
    with pytest.raises(unsmear.InputError, match=r"data\.event_number.*whole number"):
        unsmear.unfold(crossed, {"x": np.zeros(2), "event": np.array([1, number])}, quiet=True)


def test_numbers_that_were_rounded_are_refused(crossed, events):
    rounded = (events["event"] * 1000).astype(np.float32)
    with pytest.raises(unsmear.InputError, match="rounded to float32"):
        unsmear.unfold(crossed, events | {"event": rounded}, quiet=True)


def test_an_unselected_event_needs_no_number(crossed):
    events = {"x": np.array([0.0, 9]), "event": np.array([1, np.nan])}
    found = unsmear.unfold(crossed, events, set={"selection.near": "x < 5"}, quiet=True)
    assert_array_equal(found["flags"], [0, 2])


def test_the_number_cannot_be_left_out(crossed, events):
    with pytest.raises(unsmear.InputError, match=r"data\.event_number"):
        unsmear.unfold(crossed, {"x": events["x"]}, quiet=True)
    with pytest.raises(unsmear.InputError, match=r"data\.event_number"):
        unsmear.train(CARD | {"data": {}}, events, output="model.safetensors", quiet=True)
