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


def test_narrow_masses_are_resonances(sample):
    card = draft_of({name: sample[name][:300] for name in ("parton", "detector")})
    assert sorted(card["resonances"].values()) == [
        ["parton_0", "parton_1"],
        ["parton_2", "parton_3"],
    ]


def test_a_particle_that_is_the_sum_of_two_is_their_mother(sample):
    parton = sample["parton"][:300]
    names = {"gen_w": parton[:, 2:].sum(1), "gen_a": parton[:, 2], "gen_b": parton[:, 3]}
    card = draft_of({name: p[:, None] for name, p in names.items()})
    assert list(card["truth"]) == ["gen_a_0", "gen_b_0"]
    assert card["resonances"] == {"gen_w_0": ["gen_a_0", "gen_b_0"]}


def as_columns(name, p):
    return {f"{name}_{part}": p[..., i] for i, part in enumerate(["e", "px", "py", "pz"])}


def test_jets_in_any_order_their_tags_and_the_missing_pt(sample):
    """The second lepton plays a neutrino."""
    parton, detector = sample["parton"][:300], sample["detector"][:300]
    jets = np.concatenate([np.roll(detector[:, 2:], 1, 0), detector[:, 2:]], 1)
    order = np.random.default_rng(1).permuted(np.tile(np.arange(4), (300, 1)), axis=1)
    px, py = detector[:, 1, 1], detector[:, 1, 2]
    events = as_columns("Jet", np.take_along_axis(jets, order[..., None], 1))
    events |= as_columns("Muon", detector[:, :1]) | {"Muon_charge": np.ones((300, 1))}
    events |= dict.fromkeys(
        ["Jet_btagSF", "Jet_btagCSVV2", "Jet_btagDeepFlavB", "Jet_charge"], order
    )
    for name in ("GenMET", "MET_NonInt", "met_part", "RawMET", "MET"):
        events |= {f"{name}_pt": np.hypot(px, py), f"{name}_phi": np.arctan2(py, px)}
    reco = tomllib.loads(unsmear.init(events | {"parton": parton}))["reco"]
    assert reco == {
        "Jet": {
            "from": "Jet",
            "attributes": {"btag": "Jet_btagDeepFlavB"},
            "measures": ["parton_2", "parton_3"],
        },
        "Muon": {"from": "Muon", "attributes": {"charge": "Muon_charge"}, "measures": "parton_0"},
        "met": {
            "from": "missing(MET_pt * cos(MET_phi), MET_pt * sin(MET_phi))",
            "measures": "parton_1",
        },
    }


def test_a_records_decays_with_copies_radiation_and_either_charge():
    """A top or antitop radiates, and decays leptonically. Each particle's energy is its place."""
    sign = np.where(np.arange(200) % 2, 1, -1)[:, None]
    codes = sign * np.array([6, 6, 21, 5, 24, 24, -13, 14, 22])
    codes[:, [2, 8]] = [21, 22]
    places = np.tile(np.arange(1.0, 10), (200, 1))
    events = as_columns("GenPart", places[..., None] * [1, 0.1, 0, 0]) | {
        "GenPart_pdgId": codes,
        "GenPart_genPartIdxMother": np.tile([-1, 0, 0, 1, 1, 4, 5, 5, 4], (200, 1)),
    }
    three_body = events | {
        "GenPart_genPartIdxMother": np.tile([-1, 0, 0, 1, 1, 4, 1, 1, 4], (200, 1))
    }
    assert "t" not in tomllib.loads(unsmear.init(three_body))["resonances"]
    card = tomllib.loads(unsmear.init(events))
    assert card["resonances"] == {"W": ["l", "nu"], "t": ["b", "W"]}
    for name, place in {"b": 4, "l": 7, "nu": 8}.items():
        source = card["truth"][name].replace("mother_id", card["define"]["mother_id"])
        found = unsmear.convert(events, columns=[f"x=energy({source})"], quiet=True)
        assert set(found["x"]) == {place}
