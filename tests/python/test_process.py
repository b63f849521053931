"""A job is a good guest in the user's process."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import unsmear
from unsmear._display import Display


def test_ctrl_c_leaves_a_checkpoint_while_other_threads_run(model, sample):
    checkpoint, ended = Path("out.h5.checkpoint"), threading.Event()

    def interrupt_after_a_piece():
        while not ended.wait(0.002):
            if checkpoint.exists() and checkpoint.stat().st_size > 1_000_000:
                return os.kill(os.getpid(), signal.SIGINT)

    endless = [{"detector": sample["detector"]}] * 200
    watcher = threading.Thread(target=interrupt_after_a_piece)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    watcher.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            unsmear.unfold(model, endless, 10, output="out.h5", threads=1)
    finally:
        ended.set()
        watcher.join()
        signal.signal(signal.SIGINT, before)
    assert os.listdir() == [checkpoint.name]
    with pytest.raises(unsmear.InputError, match="cannot resume .* seed"):
        unsmear.unfold(model, endless, 10, output="out.h5", resume=True, seed=2)


def test_jobs_from_several_threads_keep_their_events_apart():
    def copy(number):
        return unsmear.convert({"a": np.full(50_000, number)}, quiet=True)["a"]

    with ThreadPoolExecutor(4) as pool:
        for number, values in enumerate(pool.map(copy, range(16))):
            assert_array_equal(values, number)


def test_a_job_leaves_no_temporary_file(model, detector, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    unfolded = unsmear.unfold(model, {"detector": detector})
    with pytest.raises(unsmear.InputError):
        unsmear.unfold(model, {"other": detector})
    assert unfolded["parton"].flags.writeable
    assert os.listdir() == []


def test_warnings_point_at_the_caller_and_may_be_errors(model, detector):
    events = {"detector": detector.copy()}
    events["detector"][3, 0, 0] = np.nan
    with pytest.warns(unsmear.UnsmearWarning, match="1 of 200 events hold NaN") as caught:
        unfolded = unsmear.unfold(model, events, quiet=True)
    assert caught[0].filename == __file__
    assert unfolded.warnings == [str(warning.message) for warning in caught]
    assert unfolded["flags"][3] == 1
    with warnings.catch_warnings(action="error"), pytest.raises(unsmear.UnsmearWarning):
        unsmear.unfold(model, events)


def test_notes_unless_quiet(toy, capfd):
    unsmear.convert(toy, "toy.root", quiet=True)
    unsmear.convert("toy.root")
    assert capfd.readouterr() == ("", "")
    unsmear.convert(toy, "toy.h5")
    assert capfd.readouterr() == ("", "wrote 2 columns of 4000 events to 'toy.h5'\n")


def test_progress_shows_in_a_notebook(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", object())
    display = Display(quiet=False)
    display.progress("training", 10, 400, "loss 2.5")
    time.sleep(0.25)
    display.progress("training", 100, 400, "loss 1.5")
    display.clear()
    shown = capsys.readouterr().err
    assert all(words in shown for words in ["training", "100/400", "loss 1.5"])


def run_python(code):
    """In a new interpreter, with no environment activated."""
    outcome = subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        env=os.environ | {"PATH": os.defpath},
    )
    assert (outcome.returncode, outcome.stderr) == (0, "")


def test_beside_root():
    run_python("""
import os, signal, sys, warnings
rung = []
signal.signal(signal.SIGALRM, lambda *_: rung.append(1))
import unsmear
unsmear.convert({"a": [1.0, 2.0]}, "ours.root", quiet=True)
signal.raise_signal(signal.SIGALRM)
assert rung and os.environ["PATH"] == os.defpath

os.environ["PATH"] = os.path.dirname(sys.executable) + ":" + os.defpath
with warnings.catch_warnings(action="ignore"):
    import ROOT
file = ROOT.TFile("ours.root")
assert unsmear.convert("ours.root", quiet=True)["a"].tolist() == [1, 2]
assert ROOT.gDirectory.GetName() == "ours.root"
assert [entry.a for entry in file["events"]] == [1, 2]
""")


@pytest.mark.skipif(not find_spec("torch"), reason="the environment for GPUs has no PyTorch")
@pytest.mark.parametrize("imports", ["ROOT, torch, unsmear", "unsmear, torch, ROOT"])
def test_beside_pytorch_and_root(imports):
    run_python(f"""
import os, sys, warnings
os.environ["PATH"] = os.path.dirname(sys.executable) + ":" + os.defpath
with warnings.catch_warnings(action="ignore"):
    import {imports}
x = torch.randn(3000, 2, generator=torch.manual_seed(1))
card = dict(truth=dict(t="t"), reco=dict(x="x"), training=dict(steps=20))
def weights():
    model = unsmear.train(card, dict(t=x[:, 0], x=x.sum(1)), threads=1, quiet=True)
    return model.path.read_bytes()

plain = weights()
torch.set_num_threads(3)
torch.set_default_dtype(torch.float64)
with torch.inference_mode():
    assert weights() == plain
assert (torch.get_num_threads(), torch.get_default_dtype()) == (3, torch.float64)
y = torch.ones(1, requires_grad=True)
(3 * y).backward()
assert y.grad == 3

unsmear.convert(dict(a=torch.arange(5.0)), "a.root", quiet=True)
file = ROOT.TFile("a.root")
assert sum(entry.a for entry in file["events"]) == 10
""")
