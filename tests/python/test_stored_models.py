"""Every stored model must give the whole output that it gave when its format was released.

tests/models/outputs holds those outputs. Like the models, they are never made anew.
"""

import numpy as np
import pytest

import unsmear

EVENTS = 40
MEASURING = {"fit.most_points": 256, "fit.precision": 0.1, "fit.luminosity": 1}

# The command, the model, the events and the keywords.
CASES = {
    "unfold_1": ("unfold", "unfold_1", "zw", {"samples": 3}),
    "unfold_1_network_3": ("unfold", "unfold_1", "zw", {"samples": 3, "network": 3}),
    "unfold_2": ("unfold", "unfold_2", "zw", {"samples": 3}),
    "jets_1": ("unfold", "jets_1", "jets", {"samples": 3}),
    "tops_4": ("unfold", "tops_4", "tt_lj", {"samples": 3, "log_density": True}),
    "inn_1": ("unfold", "inn_1", "zw", {"samples": 3}),
    "inn_1_folding": ("fold", "inn_1", "zw", {"samples": 3}),
    "gan_1": ("unfold", "gan_1", "zw", {"samples": 3}),
    "fold_1": ("fold", "fold_1", "zw", {"samples": 3}),
    "generate_1": ("generate", "generate_1", "count", {}),
    "generate_3": ("generate", "generate_3", "count", {}),
    "vae_1": ("generate", "vae_1", "count", {}),
    "tag_1": ("tag", "tag_1", "wtag", {"working_point": 50}),
    "tag_2": ("tag", "tag_2", "zw", {"working_point": 50}),
    "measure_1": ("measure", "measure_1", "thj", {"set": MEASURING}),
}


def events_of(kind, stored):
    if kind == "count":
        return 3 * EVENTS
    if kind in ("jets", "thj"):
        return stored / f"{kind}_events.h5"
    columns = unsmear.convert(unsmear.examples() / "data" / f"{kind}_demo_test.h5", quiet=True)
    return {name: values[:EVENTS] for name, values in columns.items()}


def output_of(case, stored):
    command, model, events, keywords = CASES[case]
    job = getattr(unsmear, command)
    return job(stored / f"{model}.safetensors", events_of(events, stored), quiet=True, **keywords)


@pytest.mark.parametrize("case", CASES)
def test_a_stored_model_gives_its_whole_output(case, stored):
    output = output_of(case, stored)
    with np.load(stored / "outputs" / f"{case}.npz") as pinned:
        assert pinned.files
        for name, expected in pinned.items():
            values = output[name]
            assert (values.dtype, values.shape) == (expected.dtype, expected.shape), name
            if expected.dtype.kind != "f":
                np.testing.assert_array_equal(values, expected, name)
                continue
            # The networks round in float32, and each SIMD width does so differently. A momentum's
            # components share the error of its energy.
            scale = np.abs(expected[..., :1] if expected.shape[-1] == 4 else expected)
            np.testing.assert_allclose(
                values / (1 + scale), expected / (1 + scale), rtol=0, atol=1e-4, err_msg=name
            )


def test_every_stored_model_has_an_output(stored):
    models = {path.stem for path in stored.glob("*.safetensors")} - {"corrections_1"}
    assert models == {model for _, model, _, _ in CASES.values()}
