"""Stand-ins for the files that the manual's reader brings."""

import awkward as ak
import numpy as np
import uproot
import vector

import unsmear

DATA = unsmear.examples() / "data"


def read(source, *columns):
    return unsmear.convert(source, columns=list(columns), quiet=True)


def particles(rows):
    """Records of pt, eta, phi and mass from rows of (E, px, py, pz), without those of zeros."""
    rows = np.asarray(rows, dtype=np.float64)
    momenta = vector.zip({name: rows[..., i] for i, name in enumerate(("E", "px", "py", "pz"))})
    if rows.ndim == 3:
        momenta = ak.from_regular(momenta)
        momenta = momenta[momenta.E > 0]
    return ak.zip(
        {"pt": momenta.pt, "eta": momenta.eta, "phi": momenta.phi, "mass": abs(momenta.mass)}
    )


def momentum(records):
    return ak.with_name(records, "Momentum4D", behavior=vector.backends.awkward.behavior)


def write(path, events):
    """A flat ntuple, with branches such as nJet and Jet_pt."""
    with uproot.recreate(path) as file:
        file.mktree("Events", {field: events[field] for field in events.fields})


def truth_of(events):
    return events[[field for field in events.fields if field.startswith("Gen")]]


def reco_of(events):
    return events[[field for field in events.fields if not field.lower().startswith("gen")]]


def zw_events():
    """The demo's events with weights. A jet threshold makes a fifth of them fail the selection."""
    sample = read(DATA / "zw_demo_train.h5")
    truth = ("GenLepMinus", "GenLepPlus", "GenQuark1", "GenQuark2")
    fields = {name: particles(sample["parton"][:, i]) for i, name in enumerate(truth)}
    fields["LepMinus"], fields["LepPlus"] = (particles(sample["detector"][:, i]) for i in (0, 1))
    jets = particles(sample["detector"][:, 2:])
    fields["Jet"] = jets[jets.pt > 28]
    fields["event"] = 1000 + np.arange(len(jets))
    fields["genWeight"] = np.random.default_rng(1).uniform(0.5, 1.5, len(jets))
    return ak.Array(fields)


def true_z(events):
    return momentum(events.GenLepMinus) + momentum(events.GenLepPlus)


def with_harder_z(events):
    chance = 0.6 + 0.4 * np.tanh((true_z(events).pt.to_numpy() - 70) / 40)
    return events[np.random.default_rng(2).random(len(events)) < chance]


def with_other_jets(events):
    """A background, in which each Z has the jets of another event."""
    return ak.with_field(events, events.Jet[::-1], "Jet")


def with_jets_scaled(events, factor):
    return ak.with_field(events, events.Jet.pt * factor, ("Jet", "pt"))


def thj_events(sample):
    truth = ("GenTop", "GenHiggs", "GenQuark")
    fields = {name: particles(sample["hard"][:, i]) for i, name in enumerate(truth)}
    for name, places in {"Photon": slice(2), "BJet": slice(2, 3), "Jet": slice(3, None)}.items():
        fields[name] = particles(sample["reco"][:, places])
    return ak.Array(fields | {"alpha": sample["alpha"]})


def generator_record(events):
    """The demo's truth as a generator lists it: Z, W, their daughters, and each one's mother."""
    sample = read(DATA / "zw_demo_test.h5")
    daughters, ids = sample["parton"][:events], sample["parton_pid"][:events]
    mothers = daughters.reshape(events, 2, 2, 4).sum(axis=2, dtype=np.float64)
    record = particles(np.concatenate([mothers, daughters], axis=1))
    record["id"] = np.concatenate([np.tile([23, 24], (events, 1)), ids], axis=1)
    record["mother"] = np.tile([-1, -1, 0, 0, 1, 1], (events, 1))
    record["status"] = np.tile([22, 22, 23, 23, 23, 23], (events, 1))
    leptons = particles(sample["detector"][:events, :2])
    leptons["charge"] = np.tile([-1, 1], (events, 1))
    is_muon = ak.from_regular(abs(ids[:, :2]) == 13)
    jets = particles(sample["detector"][:events, 2:])
    return record, leptons[~is_muon], leptons[is_muon], jets


def nano_aod(events):
    record, electrons, muons, jets = generator_record(events)
    record["pdgId"] = record.id
    # A lepton that does not radiate is its own last copy, and has the status 1.
    is_final = (abs(record.id) < 20) & (np.arange(events) % 2 == 0)
    record["status"] = ak.where(is_final, 1, record.status)
    record["statusFlags"] = ak.where(is_final, 1 << 7 | 1 << 13, 1 << 7)
    numbers = np.arange(events)
    return ak.Array(
        {"GenPart": record, "Electron": electrons, "Muon": muons, "Jet": jets}
        | {"run": np.ones(events, int), "event": numbers, "PV_npvs": 10 + numbers % 30}
        | {"genWeight": np.ones(events)}
    )


def delphes_columns(events):
    names = {"pt": "PT", "eta": "Eta", "phi": "Phi", "mass": "Mass", "charge": "Charge"}
    names |= {"id": "PID", "mother": "M1", "status": "Status"}
    branches = zip(("Particle", "Electron", "Muon", "Jet"), generator_record(events), strict=True)
    return {"Event.Weight": np.ones(events)} | {
        f"{branch}.{names[field]}": members[field]
        for branch, members in branches
        for field in members.fields
    }


def write_z_lhe(path, events, cross_section):
    """u ū → Z → μ⁻ μ⁺, with the Z at rest."""
    energy = 91.19 / 2
    lines = ['<LesHouchesEvents version="1.0">', "<init>", "2212 2212 6500 6500 0 0 0 0 3 1"]
    lines += [f"{cross_section} 0 1 1", "</init>"]
    for angle in np.linspace(0.1, 3.0, events):
        x, z = energy * np.sin(angle), energy * np.cos(angle)
        lines += [
            "<event>",
            f"5 1 1 {2 * energy} 0.0078 0.118",
            f"2 -1 0 0 501 0 0 0 {energy} {energy} 0 0 9",
            f"-2 -1 0 0 0 501 0 0 {-energy} {energy} 0 0 9",
            f"23 2 1 2 0 0 0 0 0 {2 * energy} {2 * energy} 0 9",
            f"13 1 3 3 0 0 {x} 0 {z} {energy} 0 0 9",
            f"-13 1 3 3 0 0 {-x} 0 {-z} {energy} 0 0 9",
            "</event>",
        ]
    path.write_text("\n".join([*lines, "</LesHouchesEvents>\n"]))
