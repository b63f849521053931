import numpy as np
import pytest

import unsmear

EDGES = [0, 0.2, 0.5, 1]


def unbinned(events=2000, replicas=40, seed=1):
    """A Poisson number of events of 0.01 pb, with Gaussian replicas of the same variance."""
    random = np.random.default_rng(seed)
    x, y = random.random((2, random.poisson(events)))
    weight = np.full(x.size, 0.01)
    noise = 1 + random.normal(size=(x.size, replicas))
    table = {"x": x, "y": y, "weight": weight, "weight_data_replicas": weight[:, None] * noise}
    return table | {"weight_prior_replicas": np.c_[weight, weight]}


def histogram(columns, *arguments, **keywords):
    unsmear.convert(columns, "weights.h5", quiet=True)
    return unsmear.histogram("weights.h5", *arguments, quiet=True, **keywords)


def test_values_and_covariances_are_those_of_numpy():
    table = unbinned(5000)
    x, y, weight = table["x"], table["y"], table["weight"]
    table |= {"weight_jet_scale_up": weight * (1 + x), "weight_jet_scale_down": weight * 0.9}
    table["weight_tune_up"] = weight * (1 + y)
    found = histogram(table, "x * x", EDGES, slices=("y", [0, 0.4, 1]), where="x > y / 2")

    def sums(weights):
        return np.histogram2d(y, x * x, [[0, 0.4, 1], EDGES], weights=weights * (x > y / 2))[0]

    def square(name):
        shift = (sums(table[name]) - sums(weight)).ravel()
        return np.outer(shift, shift)

    expected = {
        "data": np.cov(
            [sums(own).ravel() for own in table["weight_data_replicas"].T], rowvar=False
        ),
        "prior": np.zeros((6, 6)),
        "jet_scale": (square("weight_jet_scale_up") + square("weight_jet_scale_down")) / 2,
        "tune": square("weight_tune_up"),
    }
    np.testing.assert_allclose(found.values, sums(weight))
    assert found.sources.keys() == expected.keys()
    for name, covariance in expected.items():
        np.testing.assert_allclose(found.sources[name], covariance, atol=1e-10)
    np.testing.assert_allclose(found.covariance, sum(expected.values()), atol=1e-10)
    np.testing.assert_allclose(found.errors.ravel() ** 2, found.covariance.diagonal())
    assert (found.warnings, found.p_value) == ([], None)

    shares = histogram(table, "x", EDGES, normalised=True, without=["jet_scale", "tune"])
    assert shares.values.sum() == pytest.approx(1)
    np.testing.assert_allclose(shares.covariance.sum(0), 0, atol=1e-15)
    binomial = np.sqrt(shares.values * (1 - shares.values) / x.size)
    np.testing.assert_allclose(shares.errors, binomial, rtol=0.35)  # 3 / √(2 × 40 replicas)


def test_p_values_allow_for_few_replicas():
    """With 12 bins and 30 replicas, a plain χ² would give p < 0.1 in four cases of ten."""
    edges, truth = np.linspace(0, 1, 13), np.full(12, 20 / 12)
    tests = [histogram(unbinned(2000, 30, k), "x", edges, prediction=truth) for k in range(100)]
    p_values = np.sort([test.p_value for test in tests])
    assert np.abs(p_values - np.linspace(0.005, 0.995, 100)).max() < 0.16  # Kolmogorov's 1%
    assert tests[0].degrees_of_freedom == 12
    assert histogram(unbinned(), "x", edges, prediction=2 * truth).p_value < 1e-6
    shape = histogram(unbinned(), "x", edges, prediction=2 * truth, normalised=True)
    assert shape.degrees_of_freedom == 11
    assert shape.p_value > 0.001


def test_says_what_cannot_be_trusted():
    table, fine = unbinned(), np.linspace(0, 1, 46)
    assert "singular" in histogram(table, "x", fine).warnings[0]
    assert "fewer than 10" in histogram(table, "x", [0, 0.001, 1]).warnings[0]
    assert "NaN in" in histogram(table, "sqrt(x - 0.5)", [0, 1]).warnings[0]
    for message, arguments, keywords in [
        ("too few to test 45 bins", ("x", fine), {"prediction": np.ones(45)}),
        ("3 numbers", ("x", EDGES), {"prediction": [1, 2]}),
        ("rising order", ("x", [0, np.nan, 1]), {}),
        ("'z'", ("z", EDGES), {}),
        ("did you mean 'data'", ("x", EDGES), {"without": "date"}),
    ]:
        with pytest.raises(unsmear.InputError, match=message):
            histogram(table, *arguments, **keywords)
    with pytest.raises(TypeError, match="edges"):
        histogram(table, "x", 10)
    del table["weight_prior_replicas"]
    assert "no weight_prior_replicas" in histogram(table, "x", EDGES).warnings[0]
    del table["weight_data_replicas"]
    with pytest.raises(unsmear.InputError, match="no weight_data_replicas"):
        histogram(table, "x", EDGES)
