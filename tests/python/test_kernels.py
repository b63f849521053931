import numpy as np
import pytest
from numpy.testing import assert_allclose

import unsmear


def slopes_of(function, x, step=1e-6):
    steps = step * np.eye(x.size).reshape(-1, *x.shape)
    slopes = [(function(x + own) - function(x - own)) / (2 * step) for own in steps]
    return np.reshape(slopes, x.shape)


def distances(a, b):
    return np.linalg.norm(a.reshape(len(a), 1, -1) - b.reshape(1, len(b), -1), axis=-1)


@pytest.mark.parametrize("kernel", ["breit_wigner", "gaussian"])
@pytest.mark.parametrize("shape", [(37,), (21, 3)])
def test_mmd_is_its_definition(kernel, shape):
    x, y = np.random.default_rng(1).normal(size=(2, *shape))
    y, widths = y + 1, [0.5, 2]

    def k(a, b):
        r2 = distances(a, b)[..., None] ** 2 / np.square(widths)
        return (np.exp(-r2 / 2) if kernel == "gaussian" else 1 / (1 + r2)).sum(axis=-1)

    def plain(x):
        return (k(x, x) - 2 * k(x, y) + k(y, y))[~np.eye(len(x), dtype=bool)].mean()

    value, gradient = unsmear.squared_mmd(x, y, widths, kernel=kernel, gradient=True)
    assert value == pytest.approx(plain(x), abs=2e-6)
    assert_allclose(gradient, slopes_of(plain, x), atol=1e-6)
    far = unsmear.squared_mmd(np.asfortranarray(x + 1e8), y + 1e8, widths, kernel=kernel)
    assert far == pytest.approx(value, abs=2e-6)


@pytest.mark.parametrize(
    ("change", "kind", "words"),
    [
        ({"y": [1, 2, 3]}, unsmear.InputError, r"\(2,\) and y \(3,\)"),
        ({"x": [1], "y": [1]}, unsmear.InputError, "two rows"),
        ({"x": np.ones((2, 1, 1))}, unsmear.InputError, r"x has the shape \(2, 1, 1\)"),
        ({"y": [1, np.nan]}, unsmear.InputError, "y holds NaN"),
        ({"y": ["a", "b"]}, TypeError, "y holds"),
        ({"widths": 0}, unsmear.InputError, "widths"),
        ({"widths": []}, unsmear.InputError, "widths"),
        ({"kernel": "box"}, unsmear.InputError, "box"),
    ],
)
def test_mmd_refuses(change, kind, words):
    with pytest.raises(kind, match=words):
        unsmear.squared_mmd(**{"x": [1, 2], "y": [3, 4], "widths": 1} | change)


@pytest.mark.parametrize("shape", [(30,), (30, 2)])
def test_distance_correlation_is_its_definition(shape):
    random = np.random.default_rng(2)
    y, copies = random.normal(size=shape), random.integers(1, 4, size=30)
    x = y.reshape(30, -1)[:, -1] ** 2 + random.normal(size=30)

    def centred(values):
        a = distances(*[np.repeat(values, copies, axis=0)] * 2)
        return a - a.mean(axis=0) - a.mean(axis=1, keepdims=True) + a.mean()

    def plain(x):
        a, b = centred(x), centred(y)
        return (a * b).mean() / np.sqrt((a * a).mean() * (b * b).mean())

    value, gradient = unsmear.squared_distance_correlation(x, y, copies, gradient=True)
    assert value == pytest.approx(plain(x), abs=1e-12)
    assert_allclose(gradient, slopes_of(plain, x), atol=1e-8)
    repeated = np.repeat(x, copies), np.asfortranarray(np.repeat(y, copies, axis=0))
    assert unsmear.squared_distance_correlation(*repeated) == pytest.approx(value, abs=1e-12)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"y": [1, 2, 3, 4]}, "y has 4 events, but x has 2"),
        ({"x": [[1], [2]]}, r"x has the shape \(2, 1\)"),
        ({"weights": [1]}, "weights has 1 events"),
        ({"weights": [1, -1]}, "positive sum"),
    ],
)
def test_distance_correlation_refuses(change, words):
    with pytest.raises(unsmear.InputError, match=words):
        unsmear.squared_distance_correlation(**{"x": [1, 2], "y": [3, 4]} | change)
