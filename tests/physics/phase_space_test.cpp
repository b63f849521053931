#include "unsmear/physics/phase_space.hpp"

#include "support/scratch.hpp"
#include "unsmear/base/four_vector.hpp"
#include "unsmear/physics/vegas.hpp"

namespace unsmear::test {
namespace {

using std::numbers::pi;
constexpr double energy = 500, s = energy * energy;

/// Expects the volume within four errors, and an error below 1%.
void expect_volume(const PhaseSpace& space, double expected) {
  constexpr int count = 60'000;
  VegasGrid grid(space.dimensions());
  Random random(5);
  std::vector<double> cube(space.dimensions()), momenta(4 * space.particles());
  double sum = 0, squares = 0;
  for (int round = 0; round < 5; ++round) {
    sum = squares = 0;
    for (int i = 0; i < count; ++i) {
      double weight = grid.draw(random, cube);
      weight *= space.map(cube, momenta);
      grid.add(cube, weight);
      sum += weight / count;
      squares += weight * weight / count;
    }
    grid.refine();
  }
  const double error = std::sqrt(std::max(squares - sum * sum, 0.0) / count);
  EXPECT_NEAR(sum, expected, 4 * error + 1e-9 * expected);
  EXPECT_LT(error, 0.01 * expected);
}

// The volume is (s / 2) ∫ dx₁ dx₂ Φ(x₁ x₂ s), with Φ = ∫ Π d³p / 2E δ⁴.
TEST(PhaseSpace, HasTheKnownVolumes) {
  expect_volume(PhaseSpace({125}, energy, {}), std::log(energy / 125));
  // For n massless particles Φ = (π/2)^(n − 1) ŝ^(n − 2) / ((n − 1)! (n − 2)!).
  expect_volume(PhaseSpace({0, 0}, energy, {}), s / 2 * pi / 2);
  expect_volume(PhaseSpace({0, 0, 0}, energy, {}), s * s / 8 * pi * pi / 8);
  // For a massless and a massive one Φ = (π/2) (1 − m²/ŝ).
  const double r = 173 * 173 / s, log = std::log(r);
  expect_volume(PhaseSpace({0, 173}, energy, {}),
                s * pi / 4 * (1 - r + r * log - r * log * log / 2));
}

TEST(PhaseSpace, ACutOnEitherOfTwoParticlesLeavesTheKnownVolume) {
  // Φ = (π/2) β with β² = 1 − 4 pT²/ŝ, and ∫ dx₁ dx₂ = ∫ dτ ln(1/τ).
  constexpr int steps = 100'000;
  double expected = 0;
  for (int i = 0; i < steps; ++i) {
    const double tau = (i + 0.5) / steps;
    expected -= s * pi / 4 * std::sqrt(std::max(0.0, 1 - 4e4 / (tau * s))) * std::log(tau) / steps;
  }
  expect_volume(PhaseSpace({0, 0}, energy, {{100}, {}}), expected);
  expect_volume(PhaseSpace({0, 0}, energy, {{}, {100}}), expected);
}

TEST(PhaseSpace, PointsAreOnShellBalancedAndWithinTheCuts) {
  const std::vector<double> masses{0, 125, 173, 5};
  const PhaseSpace space(masses, 13000, {{30, 2.5}, {}, {10}, {0, 4}});
  Random random(2);
  std::vector<double> cube(space.dimensions()), momenta(16);
  int kept = 0;
  for (int i = 0; i < 5000; ++i) {
    for (auto& u : cube) u = random.uniform();
    if (space.map(cube, momenta) == 0) continue;
    ++kept;
    FourVector sum;
    for (std::size_t k = 0; k < masses.size(); ++k) {
      const auto p = FourVector::load(&momenta[4 * k]);
      ASSERT_NEAR(p.mass2(), masses[k] * masses[k], 1e-6);
      sum += p;
    }
    ASSERT_LT(sum.pt(), 1e-9);
    ASSERT_LT(sum.e + std::abs(sum.pz), 13000);
    ASSERT_GT(FourVector::load(momenta.data()).pt(), 30);
    ASSERT_LT(std::abs(FourVector::load(momenta.data()).eta()), 2.5);
  }
  EXPECT_GT(kept, 100);
  EXPECT_THAT([] { PhaseSpace({0, 0}, energy, {{}}); }, refuses("cuts for 1 outgoing"));
  EXPECT_THAT([] { PhaseSpace({0}, energy, {{300}}); }, refuses("leave no phase space"));
}

}  // namespace
}  // namespace unsmear::test
