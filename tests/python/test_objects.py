"""Attributes and missing pT, from a card through the training to the samples."""

from pathlib import Path

import numpy as np
import pytest

import unsmear

CARD = """
[truth]
quark = "parton[0]"
nu = "parton[1]"
nubar = "parton[2]"
[reco]
jets = { from = "sort(jets[pt(jets) > 20])", attributes = { tag = "btag" }, measures = "quark" }
met = { from = "missing(met[0], met[1])", measures = ["nu", "nubar"] }
[selection]
one_tag = "sum(jets.tag) == 1"
[slices]
leading = "jets.tag[0] > 0"
[training]
steps = 300
"""


def massless(pt, eta, phi):
    return np.stack([pt * np.cosh(eta), pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(eta)], -1)


def toy(events, seed):
    """Three jets are alike, and only its tag tells which is the quark's. A fourth is too soft."""
    random = np.random.default_rng(seed)

    def particles(count):
        shape = (events, count)
        return massless(
            30 + random.exponential(30, shape),
            random.normal(size=shape),
            random.uniform(-np.pi, np.pi, shape),
        )

    parton = particles(3)
    jets = particles(4)
    jets[:, 0] = parton[:, 0] + 0.02 * particles(1)[:, 0]
    jets[:, 3] *= 0.01
    tags = np.tile([1, 0, 0, 1], (events, 1))
    order = random.permuted(np.tile(np.arange(4), (events, 1)), axis=1)
    return {
        "parton": parton,
        # The fifth place is padding, whose tag means nothing.
        "jets": np.pad(np.take_along_axis(jets, order[..., None], 1), ((0, 0), (0, 1), (0, 0))),
        "btag": np.pad(np.take_along_axis(tags, order, 1), ((0, 0), (0, 1)), constant_values=1),
        "met": parton[:, 1:, 1:3].sum(1) + random.normal(0, 5, (events, 2)),
    }


def trained(folder, text, events, **settings):
    (folder / "card.toml").write_text(text)
    model = folder / "model.safetensors"
    unsmear.train(folder / "card.toml", events, output=model, set=settings, threads=1, quiet=True)
    return model


@pytest.fixture(scope="module")
def toy_model(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("toy"), CARD, toy(6000, 1))


def unfolded(model, events, **settings):
    return unsmear.unfold(model, events, 5, set=settings, threads=1, quiet=True)


def test_the_tag_tells_the_jet_and_the_missing_pt_the_neutrinos(toy_model):
    events = toy(500, 2)
    gaps = (unfolded(toy_model, events)["parton"] - events["parton"][:, None])[..., 1:3]
    # Without the tag two thirds would be off by the size of a jet, about 70 GeV.
    assert np.quantile(np.linalg.norm(gaps[:, :, 0], axis=-1), 0.95) < 10
    # Without the missing pT this would be 105 GeV.
    assert np.median(np.linalg.norm(gaps[:, :, 1:].sum(2), axis=-1)) < 55


def test_the_order_unit_and_names_of_a_file_do_not_matter(toy_model):
    events = toy(50, 3)
    other = {
        "jets": 1000 * events["jets"][:, ::-1],
        "tagged": events["btag"][:, ::-1],
        "met": 1000 * events["met"],
    }
    settings = {"data.unit": "MeV", "reco.jets.attributes.tag": "tagged"}
    np.testing.assert_allclose(
        unfolded(toy_model, other, **settings)["parton"] / 1000,
        unfolded(toy_model, events)["parton"],
        atol=0.05,
    )


def test_an_attribute_can_unselect_or_spoil_its_event(toy_model):
    events = toy(4, 4)
    events["btag"] = events["btag"].astype(float)
    pt = np.hypot(events["jets"][..., 1], events["jets"][..., 2])
    events["btag"][0] = 0
    events["btag"][1, pt[1].argmax()] = np.nan
    events["btag"][2, pt[2] < 20] = np.nan
    events["met"][3] = 0
    assert list(unfolded(toy_model, events)["flags"] & 3) == [2, 1, 0, 0]
    settings = {"selection.one_tag": "any(jets.tag > 0)"}
    assert list(unfolded(toy_model, events, **settings)["flags"][2:] & 3) == [0, 0]


def test_a_report_takes_slices_of_attributes(toy_model):
    report = unsmear.report(toy_model, toy(400, 5), output="report.html", threads=1, quiet=True)
    assert "jets.tag[0] > 0" in str(report.numbers)


def test_the_set_encoder_sees_attributes():
    card = (
        '[truth]\nx = "x"\n[reco]\njets = { from = "jets", attributes = { tag = "btag" } }\n'
        '[collections]\nencoding = "set"\n[training]\nsteps = 300\n'
    )
    events = toy(3000, 6)
    events["btag"] = np.random.default_rng(7).normal(size=(3000, 5))
    events["x"] = events["btag"][:, :4].sum(1) + np.random.default_rng(8).normal(0, 0.1, 3000)
    model = trained(Path(), card, events)
    assert np.std(unfolded(model, events)["x"] - events["x"][:, None]) < 0.5


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"reco.jets.attributes.tag": "met"}, "attributes.tag.*one number for each particle"),
        ({"truth.nu.attributes.tag": "btag[0]"}, "an object that the model is given"),
        ({"reco.x": {"from": "met[0]", "attributes": {"a": "1"}}}, "only particles have"),
        ({"reco.met.from": "missing(abs(met[0]), atan2(met[1], met[0]))"}, "like an angle"),
        ({"reco.met.from": "jets[0]"}, r"write missing\(px, py\)"),
    ],
)
def test_a_wrong_card_is_refused(settings, words):
    with pytest.raises(unsmear.InputError, match=words):
        trained(Path(), CARD, toy(300, 9), **settings)


def test_a_missing_pt_of_other_events_is_refused():
    events = toy(3000, 10)
    with pytest.raises(unsmear.InputError, match=r"reco.met and nu, nubar are unrelated"):
        trained(Path(), CARD, events | {"met": np.roll(events["met"], 1, 0)})


def test_a_model_takes_no_further_attribute(toy_model):
    with pytest.raises(unsmear.InputError, match="what the training has fixed"):
        unfolded(toy_model, toy(5, 11), **{"reco.jets.attributes.more": "btag"})
