"""Follows each page of the manual on stand-ins for the reader's files, and tries each example."""

import json
import re
import shutil
from pathlib import Path

import awkward as ak
import manual_files as files
import numpy as np
import pandas as pd
import pytest
from manual_files import DATA, momentum, read, reco_of, true_z, write
from manual_pages import (
    PAGES,
    QUICK_XSEC,
    ROOT,
    TINY_NETWORK,
    blocks_of,
    follow,
    heading_of,
    need_simulate,
    settings,
    try_card,
)
from numpy.testing import assert_array_equal

import unsmear
from unsmear._installation import prefix

SHORT = settings({"training.steps": 150})
SHORTEST = settings({"training.steps": 5})
SMALL_REPORT = ["--events", "500", "-n", "4"]


def load(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def quartiles(source, expression):
    return np.nanquantile(read(source, f"x={expression}")["x"], [0.25, 0.5, 0.75])


def assert_w_peak(source, expression="mass(GenQuark1 + GenQuark2)"):
    """The true quartiles are 2.1 GeV apart, and those of the jets' mass about 15."""
    low, median, high = quartiles(source, expression)
    assert median == pytest.approx(80.5, abs=0.7)
    assert high - low < 4


@pytest.fixture(scope="module")
def zw():
    events = files.zw_events()
    return {
        "simulation": events[:6000],
        "larger_simulation": events[:24500],
        "other_simulation": events[24500:],
        "data": files.with_harder_z(events[8000:14000]),
        "z_jets": files.with_other_jets(events[14000:16000]),
    }


@pytest.fixture(scope="module")
def ntuples(zw, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ntuples")
    write(folder / "simulation.root", zw["simulation"])
    write(folder / "other_simulation.root", zw["other_simulation"])
    write(folder / "data.root", reco_of(zw["data"]))
    return folder


@pytest.fixture
def with_ntuples(ntuples):
    shutil.copytree(ntuples, ".", dirs_exist_ok=True)


@pytest.fixture(scope="module")
def unfolding(zw, ntuples, tmp_path_factory):
    """The folder after the first tutorial, and what that printed."""
    folder = shutil.copytree(ntuples, tmp_path_factory.mktemp("unfolding"), dirs_exist_ok=True)
    # Ten coordinates take more events to pass the report than the other tutorials need.
    write(folder / "simulation.root", zw["larger_simulation"])
    return folder, follow("docs/unfold.md", folder, report=["-n", "10"]).output


@pytest.fixture
def after_unfolding(unfolding, with_ntuples):
    for name in ("unfold.toml", "zw.safetensors"):
        shutil.copy(unfolding[0] / name, name)


@pytest.fixture(scope="module")
def thj(tmp_path_factory):
    need_simulate()
    card = ROOT / "examples" / "simulate" / "thj_had.toml"
    path = tmp_path_factory.mktemp("thj") / "thj.h5"
    return read(unsmear.simulate(card, 1300, path, threads=1, quiet=True))


@pytest.mark.parametrize("page", PAGES)
def test_every_page_with_commands_or_cards_is_followed(page):
    def counts(block):
        return block.runs or (block.language == "toml" and heading_of(block)[0] != "From")

    # Its commands take minutes, and replace the bundled events.
    if page != "examples/data/README.md" and any(map(counts, blocks_of(page))):
        assert page in re.findall(r'follow\(\s*"(.*?)"', Path(__file__).read_text(encoding="utf-8"))


def test_readme(with_ntuples):
    follow("README.md", train=SHORT, report=SMALL_REPORT)
    assert_w_peak("unfolded.root")
    assert "<svg" in Path("report.html").read_text(encoding="utf-8")


def test_installing():
    Path("PREFIX").symlink_to(prefix())
    follow("docs/install.md", train=SHORTEST)
    first_samples = {"parton": read("unfolded.h5")["parton"][:, 0]}
    assert_w_peak(first_samples, "mass(parton[2] + parton[3])")


def test_unfolding(unfolding, zw):
    folder, output = unfolding
    assert "Jet: ptetaphim(Jet_pt, Jet_eta, Jet_phi, Jet_mass)" in output
    assert "total pT = 0" in output
    assert re.search("^Passed", output, re.MULTILINE)
    assert "leans on the simulation's prior" in output

    selected = ak.num(zw["data"].Jet).to_numpy() >= 2
    masses = pd.read_csv(folder / "m_w.csv")
    assert_array_equal(masses["flags"] != 2, np.repeat(selected, 20))
    assert_w_peak(folder / "m_w.csv", "m_W")
    unfolded = read(folder / "unfolded.root", "event", "z=pt(GenLepMinus + GenLepPlus)")
    assert_array_equal(unfolded["event"][::20], zw["data"].event)
    error = unfolded["z"].reshape(-1, 20).mean(axis=1) - true_z(zw["data"]).pt.to_numpy()
    assert np.nanmedian(abs(error)) < 3


def test_adapting(after_unfolding, zw):
    output = follow("docs/adapt.md").output
    row = next(line for line in output.splitlines() if line.startswith("pT_Z"))
    simulated, reweighted, _, after = map(float, row.split()[1:5])
    data = zw["data"][ak.num(zw["data"].Jet) >= 2]
    true = np.median(true_z(data).pt.to_numpy())
    assert true - simulated > 15
    assert [reweighted, after] == pytest.approx([true, true], abs=3)
    assert_w_peak("unfolded.root")
    page = Path("adapted.safetensors.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("Convergence", "What no reweighting explains"))


def test_cross_sections(after_unfolding, zw):
    background = zw["z_jets"][ak.num(zw["z_jets"].Jet) >= 2]
    write("data.root", ak.concatenate([reco_of(zw["data"]), reco_of(background[:400])]))
    simulation = ak.with_field(zw["simulation"], np.full(6000, 1.02), "sf_up")
    simulation["sf_down"] = 2 - simulation.sf_up
    simulation["sf_btag_light_up"] = simulation.sf_up
    simulation["sf_btag_light_down"] = simulation.sf_down
    for name, count in {"LHEScaleWeight": 9, "LHEPdfWeight": 4}.items():
        weights = 1 + np.outer(np.tanh(simulation.GenQuark1.pt / 100), np.arange(count) / 50)
        simulation[name] = ak.from_regular(weights)
    write("simulation_herwig.root", simulation[1000:])
    for name, events in {"simulation": simulation, "z_jets": background[400:]}.items():
        write(f"{name}.root", events)
        write(f"{name}_jes_up.root", files.with_jets_scaled(events, 1.02))
    quick = QUICK_XSEC | {"set": ["training.steps=150"]}
    (varied,) = follow("docs/xsec.md", xsec=settings(quick)).tried

    data = zw["data"]
    fiducial = np.ones(len(data), bool)
    for name, cut in {"LepMinus": 10, "LepPlus": 10, "Quark1": 25, "Quark2": 25}.items():
        fiducial &= ((data["Gen" + name].pt > cut) & (abs(data["Gen" + name].eta) < 2.5)).to_numpy()
    counts, _ = np.histogram(true_z(data[fiducial]).pt.to_numpy(), [0, 40, 80, 150, 250])
    result = load("result/result.json")
    assert result["values"][0] * 140e3 == pytest.approx(fiducial.sum(), rel=0.03)
    assert np.array(result["values"][1:]) * 140e3 == pytest.approx(counts, rel=0.15)
    assert Path("result/hepdata/submission.yaml").exists()
    covariance, total = varied.numbers["covariance"], varied.numbers["values"][0]
    assert np.sqrt(covariance["lepton_id"][0][0]) == pytest.approx(0.02 * total, rel=0.2)
    assert all(covariance[name][0][0] > 0 for name in ("jet_scale", "scale", "pdf", "shower"))
    assert covariance["btag_light"] == covariance["lepton_id"]
    assert list(varied.numbers["predictions"]) == ["simulation", "herwig", "nlo"]


def test_the_worked_example():
    need_simulate()
    quick = QUICK_XSEC | {"set": ["training.steps=30"], "uncertainties.replicas": 2}
    coarse = {"pT_Z": [0, 60, 250], "y_Z": [0, 2.5], "pT_q2": [25, 120], "m_ZW": [170, 700]}
    quick |= {f"observables.{name}.bins": edges for name, edges in coarse.items()}
    follow("docs/xsec-method.md", shrink=80, xsec=settings(quick))
    result = load("result/result.json")
    assert result["truth"][0] == pytest.approx(0.25, rel=0.15)
    error = np.sqrt(result["covariance"]["total"][0][0])
    assert abs(result["values"][0] - result["truth"][0]) < 3 * error

    # So few events only give the answer to a tenth. With the simulation's own events as the
    # pseudo-data their noise cancels, and all that is left is the method's error on the tilt.
    same = {
        "pseudo_data.files": ["zw_simulation.h5"],
        "pseudo_data.backgrounds.z_jets.files": ["z_jets_simulation.h5"],
    }
    exact = unsmear.xsec("zw_xsec.toml", "same", set=quick | same, quiet=True).numbers
    assert exact["values"][0] == pytest.approx(exact["truth"][0], rel=0.03)


def test_folding_and_generating(with_ntuples, zw):
    truth = zw["other_simulation"]
    write("partons.root", files.truth_of(truth))
    follow("docs/generate.md", shrink=500, train=SHORT, report=SMALL_REPORT)

    folded = read("folded.root")
    assert folded["Jet_pt"].min() >= 28
    response = folded["LepMinus_pt"] / truth.GenLepMinus.pt.to_numpy()
    assert np.median(response) == pytest.approx(1, abs=0.02)
    jets = momentum(truth.Jet[ak.num(truth.Jet) == 2])
    simulated = np.median((jets[:, 0] + jets[:, 1]).mass.to_numpy())
    assert quartiles("folded.root", "mass(Jet[0] + Jet[1])")[1] == pytest.approx(simulated, abs=5)
    assert_w_peak("generated.root")
    assert np.isfinite(read("generated.root", "log_density")["log_density"]).sum() == 2000


def test_measuring(thj):
    events = files.thj_events(thj)
    write("simulation.root", events)
    write("other_simulation.root", events[:500])
    write("data.root", ak.without_field(reco_of(events[:60]), "alpha"))
    rough = {"fit.most_points": 256, "fit.precision": 0.2, "parameters.alpha.points": 13}
    (with_nuisance,) = follow(
        "docs/measure.md",
        train=settings(TINY_NETWORK | rough | {"training.steps": 20}),
        report=["--integrals", "20", "--experiment", "5", "-n", "2"],
    ).tried

    result = read("likelihoods.h5", "log_likelihood", "flags")
    assert_array_equal(result["flags"] == 2, thj["flags"][:60] == 2)
    assert np.isfinite(result["log_likelihood"][result["flags"] == 0]).all()
    fit = load("fit.json")
    assert fit["events"] == (result["flags"] == 0).sum() > 5
    assert fit["parameters"]["alpha"]["intervals_68"]
    assert with_nuisance.card["nuisance"]["name"] == "jes"


def test_tagging():
    columns = ("is_signal=label", "mass", "pt", "tau1", "tau2")
    jets = pd.DataFrame(dict(read(DATA / "wtag_demo_train.h5", *columns))).assign(weight=0.5)
    jets[::2].to_csv("jets.csv", index=False)
    jets[1::8].to_csv("other_jets.csv", index=False)
    data = jets[1::2]
    data.drop(columns=["is_signal", "weight"]).to_csv("data.csv", index=False)
    assert 'task = "tag"' in unsmear.init("jets.csv")
    follow("docs/tag.md", scan=["--points", "1", *SHORTEST])

    passes = pd.read_csv("scores.csv")["passes"].to_numpy() == 1
    signal, peak = data["is_signal"].to_numpy() == 1, data["mass"].between(70, 100).to_numpy()
    assert passes[signal].mean() == pytest.approx(0.5, abs=0.05)
    assert passes[~signal].mean() < 0.2
    assert passes[~signal & peak].mean() == pytest.approx(passes[~signal & ~peak].mean(), rel=0.3)
    assert len(list(Path("taggers").iterdir())) == 8


def test_simulating():
    need_simulate()
    files.write_z_lhe(Path("events.lhe"), 300, cross_section=750)
    followed = follow("docs/simulate.md", shrink=500, train=SHORTEST)

    muons = read("z.h5")
    selected = muons["flags"] == 0
    assert 0.5 < selected.mean() < 1
    assert np.median(muons.evaluate("mass(sum(muons))")[selected]) == pytest.approx(91, abs=2)
    assert "cross section: 750" in followed.output
    assert list(try_card(Path("unfold.toml")).card["truth"]) == ["true_muons_0", "true_muons_1"]
    assert unsmear.inspect("zw.safetensors")
    assert followed.tried[0].evaluate("mass(hard[1])") == pytest.approx([125] * 3, abs=0.1)


def test_the_card():
    Path("ntuples").mkdir()
    write("ntuples/a.root", files.nano_aod(600))
    (model,) = follow("docs/card.md").tried
    assert_array_equal(unsmear.unfold(model, "ntuples/a.root", 1)["event"], np.arange(600))
    assert 250 < int(model.provenance["training_events"]) < 400


def test_reporting(after_unfolding):
    follow("docs/report.md", train=SHORTEST, report=SMALL_REPORT)
    assert [region["name"] for region in load("report.json")["regions"]] == ["", "hard_jet"]
    assert list(Path("plots").glob("*.pdf"))
    assert "gan" in Path("comparison.html").read_text(encoding="utf-8")


def test_top_pairs():
    output = follow("docs/tops.md", report=SMALL_REPORT).output
    assert "only exchange d and u" in output
    truth, unfolded = read(DATA / "tt_lj_demo_test.h5"), read("unfolded.h5")
    assert unfolded["jets_assignment"].shape == (3000, 20, 4)
    pair = truth["parton"].sum(axis=1, dtype=np.float64)
    error = unfolded["m_tt_median"] - np.sqrt(pair[:, 0] ** 2 - (pair[:, 1:] ** 2).sum(axis=1))
    assert np.mean(abs(error) < unfolded["m_tt_spread"]) == pytest.approx(0.68, abs=0.05)
    assert np.quantile(abs(error), 0.68) < 55

    # The b quark of the leptonic top lies within the cone of its jet, where that is sure.
    sure = unfolded["jets_best_probability"] > 0.6
    jets = truth["jets"][sure, unfolded["jets_best_assignment"][sure, 0]]
    quarks = truth["parton"][sure, 0]
    distances = files.momentum(files.particles(jets)).deltaR(
        files.momentum(files.particles(quarks))
    )
    assert sure.sum() > 200
    assert np.mean(distances < 0.4) > 0.8


def test_shards(after_unfolding, unfolding):
    follow("docs/cluster.md")
    whole = read(unfolding[0] / "unfolded.root", "GenQuark1_pt")["GenQuark1_pt"]
    assert_array_equal(read("out.h5")["GenQuark1_pt"].ravel(), whole)


RUN_ELSEWHERE = (
    # Above
    *("zw_xsec.toml", "simulate/zw.toml", "simulate/z_jets.toml", "simulate/thj_had.toml"),
    # With the cards that unfold their events
    *("simulate/tt_lj.toml", "simulate/tt_ll.toml", "simulate/tt_had.toml"),
    # In tests/cli
    *("plugin/contact.toml", "simulate/thj_lep.toml", "simulate/thj_isr.toml"),
    *("simulate/wtag_w.toml", "simulate/wtag_qcd.toml"),
)
EXAMPLES = sorted(
    str(path.relative_to(ROOT / "examples")) for path in ROOT.glob("examples/**/*.toml")
)


@pytest.mark.parametrize("name", [name for name in EXAMPLES if name not in RUN_ELSEWHERE])
def test_example(name, request):
    data = None
    if name.startswith("thj_"):
        data = dict(request.getfixturevalue("thj"))
    elif name == "two_moons.toml":
        theta = np.random.default_rng(1).uniform(-1, 1, (500, 2))
        data = {"theta": theta, "x": abs(theta)}
    elif name == "zw_delphes.toml":
        data = files.delphes_columns(500)
    elif name == "zw_isr.toml":
        data = DATA / "zw_demo_test.h5"
    elif name.startswith("tt_"):
        need_simulate()
        card = ROOT / "examples" / "simulate" / name
        data = unsmear.simulate(card, 60, "tops.h5", threads=1, quiet=True)
    try_card(ROOT / "examples" / name, data)
