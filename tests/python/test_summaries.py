"""Each event's median and spread, and the samples' log density."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import unsmear


def median_and_spread(samples):
    shares = [0.158655254, 0.5, 0.841344746]
    low, middle, high = np.quantile(samples, shares, axis=1, method="normal_unbiased")
    return middle, (high - low) / 2


@pytest.mark.parametrize("samples", [5, 20])
def test_medians_and_spreads_are_those_of_the_samples(model, detector, samples):
    events = {"detector": np.concatenate([detector, np.zeros_like(detector[:1])])}
    settings = {"observables.e_w": "energy(W)"}
    found = unsmear.unfold(model, events, samples, medians=True, set=settings, quiet=True)
    parton = found["parton"]
    assert_array_equal(parton, unsmear.unfold(model, events, samples, quiet=True)["parton"])
    for name, values in {"parton": parton, "e_w": parton[:, :, 2:, 0].sum(2)}.items():
        median, spread = median_and_spread(values)
        assert_allclose(found[f"{name}_median"], median, rtol=1e-5, atol=1e-3)
        assert_allclose(found[f"{name}_spread"], spread, rtol=1e-5, atol=1e-3)
        assert np.isnan(found[f"{name}_median"][-1]).all()


def test_an_azimuth_at_the_seam_has_the_median_and_spread_of_one_elsewhere(model, detector):
    # Each event is turned, so that its first lepton points at π.
    turned = detector.astype(float)
    transverse = turned[..., 1] + 1j * turned[..., 2]
    transverse *= -np.exp(-1j * np.angle(transverse[:, :1]))
    turned[..., 1], turned[..., 2] = transverse.real, transverse.imag
    settings = {"observables.phi": "phi(lm)"}
    found = unsmear.unfold(model, {"detector": turned}, 30, medians=True, set=settings, quiet=True)
    lepton = found["parton"][:, :, 0]
    median, spread = median_and_spread(np.arctan2(-lepton[..., 2], -lepton[..., 1]))
    narrow = spread < 0.3
    assert narrow.mean() > 0.9
    assert_allclose(
        np.exp(1j * found["phi_median"][narrow]), -np.exp(1j * median[narrow]), atol=0.01
    )
    assert_allclose(found["phi_spread"][narrow], spread[narrow], atol=0.01)


def test_the_log_density_is_that_of_the_samples():
    """A density p with samples x has the mean 1 of q(x) / p(x), for any narrower density q."""
    random = np.random.default_rng(1)
    x = random.normal(size=3000)
    card = {"truth": {"x": "x"}, "reco": {"y": "y"}, "training": {"steps": 100}}
    model = unsmear.train(card, {"x": x, "y": x + random.normal(size=3000)}, quiet=True)
    y = np.array([-1, 0.5, np.nan])
    found = unsmear.unfold(model, {"y": y}, 20000, log_density=True, quiet=True)
    q = np.exp(-2 * (found["x"] - y[:, None] / 2) ** 2) / np.sqrt(np.pi / 2)
    assert_allclose((q / np.exp(found["log_density"])).mean(1), [1, 1, np.nan], atol=0.015)


def test_a_table_repeats_them_for_each_sample(program, model, detector):
    unsmear.convert({"detector": detector}, "in.h5", quiet=True)
    for name in ("out.h5", "out.parquet"):
        program("unfold", model, "in.h5", "-n", 5, "--medians", "--log-density", "-o", name)
    arrays, table = (unsmear.convert(name, quiet=True) for name in ("out.h5", "out.parquet"))
    assert_array_equal(table["log_density"], arrays["log_density"].ravel())
    assert_array_equal(table["m_W_median"], arrays["m_W_median"].repeat(5))


def test_they_are_refused_where_they_mean_nothing(model, detector):
    with pytest.raises(unsmear.InputError, match="at least 5 samples"):
        unsmear.unfold(model, {"detector": detector}, 1, medians=True)
    with pytest.raises(unsmear.InputError, match="parton_median"):
        unsmear.unfold(model, {"detector": detector}, medians=True, set={"observables.parton": "1"})
