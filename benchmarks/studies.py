"""Compares the unfolding methods on ZW events at an equal budget. `make studies` runs it.

Whatever exists in the work folder is kept, so an interrupted run goes on where it stopped.
"""

import argparse
import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
SVG_FILE = '<svg xmlns="http://www.w3.org/2000/svg" width="400" height="400"'

# The simulation's card, and the number of selected events.
SAMPLES = {
    "zw_train": ("zw", 270_000),
    "zw_test": ("zw", 30_000),
    "zw_shifted": ("zw_shifted", 15_000),
    "zw_wprime": ("zw_wprime", 1_500),
    "zw_isr_train": ("zw_isr", 85_000),
    "zw_isr_test": ("zw_isr", 10_000),
}

# The card, and what is changed in it.
MODELS = {
    "default": ["zw"],
    "no_MMD": ["zw_thesis", "mmd.lambda=0"],
    "MMD": ["zw_thesis"],
    "cMMD": ["zw_thesis", "mmd.conditional=true"],
    "cGAN": ["zw_cgan"],
    "naive_GAN": ["zw_cgan", "network.method=naive_gan"],
    "INN": ["zw_inn"],
    "INN_no_noise": ["zw_inn", "network.noise=0"],
    "ISR_default": ["zw_isr"],
    "ISR_given": ["zw_isr", "collections.order=given"],
    "ISR_balanced": ["zw_isr", "collections.balance=true"],
}
CONDITIONAL = ["default", "no_MMD", "MMD", "cMMD", "cGAN"]
HEAVY = "selection.heavy=mass(detector[0] + detector[1] + detector[2] + detector[3])"


@dataclass
class Study:
    models: list[str]
    samples: str  # Separated by spaces.
    figures: dict[str, str]  # The name in the manual, and a pattern for that in the report.
    options: tuple[str, ...] = ()


STUDIES = {
    "conditional": Study(
        CONDITIONAL,
        "zw_test",
        {
            "pt": "histogram-pT_q2",
            "mass": "histogram-m_W",
            "slice": "histogram-m_W-III",
            "calibration": "calibration-pT_q1",
            "event": r"event-\d+-pT_q2",
        },
    ),
    "unconditional": Study(
        ["default", "INN", "INN_no_noise", "naive_GAN"],
        "zw_test",
        {"slice": "histogram-pT_q1-III", "calibration": "calibration-pT_q1"},
    ),
    "fold": Study(["INN", "INN_no_noise"], "zw_test", {"pt": "histogram-pt_j2_"}, ("--fold",)),
    "isr": Study(
        ["ISR_default", "ISR_given", "ISR_balanced"],
        "zw_isr_test",
        {"pt": r"histogram-pT_q1-4\w*", "mass": r"histogram-m_W-4\w*"},
    ),
    "shifted": Study(CONDITIONAL, "zw_shifted", {"w": "histogram-m_W", "z": "histogram-m_Z"}),
    "wprime": Study(CONDITIONAL, "zw_wprime", {}, ("--set", f"{HEAVY} > 900")),
    "hidden": Study(
        CONDITIONAL,
        "zw_test zw_wprime",
        {"mass": "histogram-mass_Z_W_"},
        ("--set", f"{HEAVY} > 600"),
    ),
}


def make(settings: argparse.Namespace, output: Path, arguments: list[str]) -> Path:
    if not output.exists():
        print(f"making {output}", flush=True)
        threads = ["--threads", settings.threads] if settings.threads else []
        subprocess.run([settings.program, *arguments, *threads, "-q", "-o", output], check=True)
    return output


def sample(settings: argparse.Namespace, name: str) -> Path:
    card, events = SAMPLES[name]
    seed = 100 + list(SAMPLES).index(name)
    arguments = ["simulate", f"{EXAMPLES}/simulate/{card}.toml", "--set=keep_failed=false"]
    arguments += [f"--events={events}", f"--seed={seed}"]
    return make(settings, (settings.data or settings.folder) / f"{name}.h5", arguments)


def model(settings: argparse.Namespace, name: str) -> Path:
    card, *changes = MODELS[name]
    changes += [f"training.steps={settings.steps}", "training.batch_size=512"]
    events = sample(settings, "zw_isr_train" if card == "zw_isr" else "zw_train")
    arguments = ["train", f"{EXAMPLES}/{card}.toml", f"--data={events}"]
    arguments += [f"--set={change}" for change in changes]
    return make(settings, settings.results / f"{name}.safetensors", arguments)


def run(settings: argparse.Namespace, name: str) -> list[dict[str, Any]]:
    """Writes the study's report and figures, and returns each model's numbers."""
    study = STUDIES[name]
    numbers = settings.results / f"{name}.json"
    arguments = ["report", *(str(model(settings, own)) for own in study.models)]
    arguments += [str(sample(settings, own)) for own in study.samples.split()]
    arguments += ["-n", "20", f"--json={numbers}", *study.options]
    if name == "conditional":
        arguments.append(f"--training={sample(settings, 'zw_train')}")
    page = make(settings, settings.results / f"{name}.html", arguments).read_text(encoding="utf-8")
    for figure, pattern in study.figures.items():
        found = re.search(rf'<figure id="{pattern}\.pdf">(<svg.*?</svg>)', page, re.DOTALL)
        if not found:
            raise SystemExit(f"the report of '{name}' has no figure {pattern}")
        picture = found[1].replace("<svg", SVG_FILE, 1)
        (settings.figures / f"{name}-{figure}.svg").write_text(picture + "\n", encoding="utf-8")
    return json.loads(numbers.read_text(encoding="utf-8"))["models"]


def observable(result: dict[str, Any], name: str) -> dict[str, Any]:
    return next(own for own in result["regions"][0]["observables"] if own["name"] == name)


def peak(result: dict[str, Any], name: str, side: str, half: int) -> str:
    """The median, and the range between the quantiles `half` places to its sides."""
    quantiles = observable(result, name)["quantiles"][side]
    return f"{quantiles[2]:.1f} ({quantiles[2 + half] - quantiles[2 - half]:.1f})"


def scores(result: dict[str, Any]) -> list[str]:
    closures = [
        max(own["closure"].get("chi2_per_bin") or 0 for own in region["observables"])
        for region in result["regions"]
    ]
    calibration = max(
        own["calibration"]["distance"]["value"] for own in result["regions"][0]["observables"]
    )
    return [
        result["name"],
        f"{closures[0]:.1f}",
        f"{max(closures[1:]):.1f}",
        f"{calibration:.3f}",
        f"{observable(result, 'pT_q1')['crps']['value']:.2f}",
        peak(result, "m_W", "unfolded", 1),
        f"{result['classifier']['auc']['value']:.3f}",
    ]


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in [header, *rows]]
    return "\n".join([lines[0], "|-" * len(header) + "|", *lines[1:]]) + "\n"


def tables(results: dict[str, list[dict[str, Any]]]) -> str:
    judged = results["conditional"] + results["unconditional"][1:] + results["isr"]
    truth = ["Truth", "", "", "", "", peak(judged[0], "m_W", "truth", 1), ""]

    def peaks(index: int, side: str) -> list[str]:
        shifted, heavy = results["shifted"][index], results["wprime"][index]
        return [
            peak(shifted, "m_W", side, 1),
            peak(shifted, "m_Z", side, 1),
            peak(heavy, "mass(Z + W)", side, 2),
        ]

    return "\n".join(
        [
            table(
                ["Model", "Closure", "In slices", "Calibration", "CRPS", "m(W)", "AUC"],
                [*map(scores, judged), truth],
            ),
            table(
                ["Model", "Shifted m(W)", "Shifted m(Z)", "m(ZW) with a W′"],
                [[name, *peaks(i, "unfolded")] for i, name in enumerate(CONDITIONAL)]
                + [["Truth", *peaks(0, "truth")]],
            ),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path, help="for the models and the reports")
    parser.add_argument("--data", type=Path, help="the samples; missing ones are simulated")
    parser.add_argument("--figures", type=Path, help="for the manual's figures")
    parser.add_argument("--steps", type=int, default=3000, help="of 512 events, for each model")
    parser.add_argument("--threads")
    settings = parser.parse_args()
    settings.results = settings.folder / f"{settings.steps}_steps"
    settings.figures = settings.figures or settings.results
    for folder in (settings.results, settings.figures):
        folder.mkdir(parents=True, exist_ok=True)
    print(tables({name: run(settings, name) for name in STUDIES}))


if __name__ == "__main__":
    main()
