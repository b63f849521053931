"""A draft never takes truth for an input, and it accounts for every column."""

import re
import tomllib

import numpy as np
import pytest

import unsmear
from unsmear._installation import prefix


def numbers(*names):
    random = np.random.default_rng(1)
    return {name: random.normal(size=200) for name in names}


def draft_of(events):
    text = unsmear.init(events)
    for name in events:
        assert re.search(rf"(?<![\w/]){re.escape(name)}(?![\w/])", text), name
    return tomllib.loads(text)


@pytest.mark.parametrize(
    ("names", "truth", "reco"),
    [
        ("x y", "", ""),
        ("x_true x pileup_weight w lepSF jet_flavour event_index is_b", "x_true", "x"),
        ("true_m reco_m other", "true_m", "reco_m"),
        ("xtrue x ptgen mcpt ptmc", "xtrue", "x"),
        ("mass_gen mass_rec mass_part", "mass_gen", "mass_rec"),
        ("theta x energy last_top_pt", "theta", "x energy"),
        (
            "REGRESSIONS/EVENT/m INPUTS/Met/met CLASSIFICATIONS/EVENT/signal",
            "REGRESSIONS/EVENT/m",
            "INPUTS/Met/met",
        ),
    ],
)
def test_a_table(names, truth, reco):
    card = draft_of(numbers(*names.split()))
    for side, expected in {"truth": truth, "reco": reco}.items():
        assert [source.strip("`") for source in card[side].values()] == expected.split()


def test_particles_are_reco_only_by_a_sign_of_it(sample):
    parton, detector = sample["parton"][:200], sample["detector"][:200]
    doubtful = dict.fromkeys(
        ["last_top", "top_lep", "dressed_leptons", "b", "mcjet", "jetgen", "partjet"], parton[:, :2]
    )
    events = {"hard_parton": parton, "jets": detector[:, 2:]} | doubtful | numbers("jet_from_w")
    assert list(draft_of(events)["reco"]) == ["jets"]


def test_a_taggers_inputs_hold_no_label():
    label = np.arange(200) % 2
    events = numbers("pt", "eta", "phi", "mass", "gen_pt", "lepsf", "partonFlavour")
    card = draft_of(events | {"label": label, "y": 24 * label, "run": np.ones(200, int)})
    assert card["truth"] == {"label": "label"}
    assert list(card["reco"]) == ["pt", "eta", "phi", "mass"]


def test_padding_with_nan_is_declared(sample):
    jets = np.concatenate([sample["detector"][:200, 2:], np.full((200, 1, 4), np.nan)], axis=1)
    card = draft_of({"parton": sample["parton"][:200], "jets": jets})
    assert card["reco"]["jets"]["from"] == "finite(jets)"


def test_a_wide_file_gives_a_card_within_the_limit():
    names = [f"column{i}.with.a.rather.long.name.for.a.column" for i in range(3000)]
    text = unsmear.init(dict.fromkeys(names, np.zeros(2)))
    assert len(text) < 65536
    listed = len(re.findall(r"column\d+\.", text))
    assert f"and {3000 - listed} more" in text


@pytest.mark.skipif(
    not (prefix() / "libexec" / "unsmear-simulate").exists(), reason="UNSMEAR_SIMULATE is off"
)
def test_the_card_of_a_simulation_outranks_the_names():
    card = unsmear.examples() / "simulate" / "zw.toml"
    names = {"truth.leptons": "hard[-2:]", "reco.hard_jets": "jets[:1]"}
    unsmear.simulate(card, 3, "zw.h5", set=names, threads=1, quiet=True)
    draft = tomllib.loads(unsmear.init("zw.h5"))
    assert "leptons" in " ".join(draft["truth"])
    assert set(draft["reco"]) == {"detector", "hard_jets"}
