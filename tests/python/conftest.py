import subprocess
from pathlib import Path

import numpy as np
import pytest

import unsmear
from unsmear._installation import prefix


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def stored():
    return Path(__file__).parents[1] / "models"


@pytest.fixture(scope="session")
def model(stored):
    return stored / "unfold_1.safetensors"


@pytest.fixture(scope="session")
def sample_file():
    return unsmear.examples() / "data" / "zw_demo_test.h5"


@pytest.fixture(scope="session")
def sample(sample_file):
    return unsmear.convert(sample_file, quiet=True)


@pytest.fixture(scope="session")
def detector(sample):
    return sample["detector"][:200]


@pytest.fixture(scope="session")
def program():
    def run(*arguments):
        command = [prefix() / "bin" / "unsmear", *map(str, arguments)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    return run


@pytest.fixture
def toy():
    """The posterior of t is normal, with the mean 0.8 x and the variance 0.2."""
    random = np.random.default_rng(1)
    t = random.normal(size=4000)
    return {"t": t, "x": t + 0.5 * random.normal(size=t.size)}


@pytest.fixture
def toy_card():
    return {"truth": {"t": "t"}, "reco": {"x": "x"}, "training": {"steps": 100}}
