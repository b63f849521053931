import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import unsmear
from unsmear._installation import prefix


@pytest.mark.skipif(not (prefix() / "CMakeCache.txt").exists(), reason="it needs the build tree")
def test_an_installation_can_move_and_unfolds_its_sample(model):
    cmake = Path(sys.executable).with_name("cmake")
    subprocess.run([cmake, "--install", prefix(), "--prefix", "first"], check=True)
    moved = Path(shutil.move("first", "moved")).absolute()
    assert not any(path.is_symlink() for path in moved.rglob("*"))
    readelf = next(cmake.parent.glob("*readelf"))
    for binary in [*moved.glob("bin/*"), *moved.glob("libexec/*"), *moved.rglob("_core*.so")]:
        # An empty or relative entry would load libraries from the working folder.
        listing = subprocess.check_output([readelf, "-d", binary], text=True)
        for folders in re.findall(r"path: \[(.*)\]", listing):
            assert all(folder.startswith("/") for folder in folders.split(":")), binary

    sample = moved / "share" / "unsmear" / "examples" / "data" / "zw_demo_test.h5"
    command = [moved / "bin" / "unsmear", "unfold", model, sample, "-n", "1", "-o", "out.h5"]
    subprocess.run(command, check=True)
    code = f"""
import unsmear
sample = unsmear.examples() / "data" / "zw_demo_test.h5"
assert str(sample) == {str(sample)!r}
unfolded = unsmear.unfold({str(model)!r}, sample, 1)
assert unfolded["parton"].tobytes() == unsmear.convert("out.h5")["parton"].tobytes()
"""
    (packages,) = moved.glob("lib/python*/site-packages")
    environment = os.environ | {"PYTHONPATH": str(packages)}
    subprocess.run([sys.executable, "-c", code], check=True, env=environment)


def test_the_recipe_has_the_versions_of_the_environment_and_the_release():
    root = Path(__file__).parents[2]
    environment = dict(re.findall(r"- ([\w-]+)=([\d.]+)", (root / "environment.yml").read_text()))
    recipe = (root / "recipe" / "recipe.yaml").read_text()
    pinned = dict(re.findall(r"- ([\w-]+) ([\d.]+)\.\*", recipe))
    assert "libtorch" in pinned
    assert pinned.items() <= environment.items()
    for text in [recipe, (root / "CITATION.cff").read_text()]:
        assert re.search(r"^ *version: (.*)", text, re.M)[1] == unsmear.__version__


def test_the_package_keeps_the_release_of_libraries_whose_classes_it_holds():
    recipe = (Path(__file__).parents[2] / "recipe" / "recipe.yaml").read_text()
    built_with = dict(re.findall(r"- ([\w-]+) ([\d.]+)\.\*", recipe))
    bounds = dict(re.findall(r'pin_compatible\("([\w-]+)", upper_bound="([x.]+)"', recipe))
    for name in ["pythia8", "lhapdf", "hepmc3", "nlohmann_json"]:
        assert bounds[name] == re.sub(r"\d+", "x", built_with[name]), name


def test_the_environment_for_gpus_keeps_no_cpu_build():
    root = Path(__file__).parents[2]
    derived = Path("build/environment.yml").absolute()
    subprocess.run(["make", "-C", root, "CUDA=1", f"BUILD={derived.parent}", derived], check=True)
    text = derived.read_text()
    assert re.findall(r"- (\w*torch)\b.*?(cpu|cuda)", text) == [("libtorch", "cuda")]
    assert "- cuda-nvcc\n" in text
