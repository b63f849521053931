"""Bad input raises an exception that names it."""

import re

import awkward as ak
import numpy as np
import pandas as pd
import pytest

import unsmear
from unsmear import InputError

BAD_EVENTS = [
    (lambda d: {"detecter": d}, InputError, "no column 'detector'; did you mean 'detecter'"),
    (lambda d: {}, InputError, "no column 'detector'"),
    (lambda d: {"detector": d[..., :3]}, InputError, "l1"),
    (lambda d: {"detector": d[:, 0]}, InputError, "l1"),
    (lambda d: {"detector": d[:, 0, 0]}, InputError, "l1"),
    (lambda d: {"detector": d[:, None]}, InputError, "l1"),
    (lambda d: {"detector": d[:, :1]}, InputError, "l2"),
    (lambda d: {"detector": d[:, :0]}, InputError, "'detector' .* an axis of length 0"),
    (lambda d: {"detector": d[:0]}, InputError, "no events"),
    (lambda d: {"detector": d[..., ::-1]}, InputError, re.escape("not (E, px, py, pz)")),
    (lambda d: {"detector": d * 1000}, InputError, "MeV"),
    (lambda d: {"detector": d.astype(str)}, InputError, "'detector' .* holds text"),
    (lambda d: {"detector": d.astype(complex)}, InputError, "'detector' .* complex128"),
    (lambda d: {"detector": d.astype(object)}, InputError, "'detector' .* Python objects"),
    (lambda d: {"detector": ak.Array([[[1], [2, 3]]])}, InputError, "'detector' .* lists of lists"),
    (lambda d: {"detector": [[[1], [2, 3]]]}, InputError, "'detector' .* lists of lists"),
    (lambda d: {"detector": ak.Array([1, [2]])}, InputError, "'detector' .* several types"),
    (lambda d: {"detector": None}, InputError, "'detector' is a single NoneType"),
    (lambda d: {"detector": d, "w": np.ones(3)}, InputError, "'w' .* 3 events, .* has 200"),
    (lambda d: pd.DataFrame([[1, 2]], columns=["a", "a"]), InputError, "two columns named 'a'"),
    (lambda d: [{"detector": d}, {"detector": d[:, :3]}], InputError, r"data\[1\].*shape"),
    (lambda d: d, TypeError, "data is of type ndarray"),
    (lambda d: None, TypeError, "needs data"),
    (lambda d: [], InputError, "data is empty"),
    (lambda d: "absent.root", InputError, "absent.root"),
    (lambda d: "absent\udcff.root", InputError, "absent"),
    (lambda d: "a\0.root", InputError, "null character"),
]


@pytest.mark.parametrize(("make", "kind", "words"), BAD_EVENTS)
def test_bad_events(model, detector, make, kind, words):
    with pytest.raises(kind, match=words):
        unsmear.unfold(model, make(detector))


def test_lists_beyond_their_array():
    offsets, numbers = ak.index.Index64([0, 2, 10**9]), ak.contents.NumpyArray(np.ones(3))
    with pytest.raises(InputError, match="column 'a'"):
        unsmear.convert({"a": ak.Array(ak.contents.ListOffsetArray(offsets, numbers))})


@pytest.mark.parametrize(
    ("keywords", "kind", "words"),
    [
        ({"samples": 0}, InputError, "samples is 0"),
        ({"samples": 10**9}, InputError, "1000000000 samples"),
        ({"samples": 2.5}, TypeError, "samples is of type float"),
        ({"seed": -1}, InputError, "seed is -1"),
        ({"threads": True}, TypeError, "threads is of type bool"),
        ({"network": -1}, InputError, "network is -1"),
        ({"resume": True}, InputError, "resume needs an output"),
        ({"shard": (2, 2), "output": "a"}, InputError, "shard .* is 2"),
        ({"shard": "0/2", "output": "a"}, TypeError, "shard"),
        ({"set": ["a=1"]}, TypeError, "set is of type list"),
        ({"set": {"data.unit": None}}, TypeError, "data.unit"),
        ({"set": {"network.bins": 17}}, InputError, "cannot change"),
        ({"output": "out.txt"}, InputError, "out.txt"),
        ({"output": ""}, InputError, "output is empty"),
        ({"model": 3}, TypeError, "model is of type int"),
        ({"model": __file__}, InputError, "test_errors.py"),
    ],
)
def test_bad_options(model, detector, keywords, kind, words):
    with pytest.raises(kind, match=words):
        unsmear.unfold(**{"model": model, "data": {"detector": detector}} | keywords)


@pytest.mark.parametrize(
    ("change", "kind", "words"),
    [
        ({"reco": {"x": "y"}}, InputError, "reco.x: .* no column 'y'"),
        ({"trainig": {}}, InputError, "trainig"),
        ({"training": {"steps": "many"}}, InputError, "training.steps"),
        ({"training": {"steps": None}}, TypeError, "card.training.steps is of type NoneType"),
        ({"truth": {("t",): "t"}}, TypeError, "card.truth has the key"),
    ],
)
def test_bad_cards(toy, toy_card, change, kind, words):
    with pytest.raises(kind, match=words):
        unsmear.train(toy_card | change, toy)


def test_a_folder_that_is_not_madgraphs(tmp_path):
    with pytest.raises(InputError, match="standalone_cpp"):
        unsmear.plugin(tmp_path, "plugin.so")
