#include "unsmear/physics/event_sampler.hpp"

#include "support/scratch.hpp"
#include "unsmear/physics/hard_process.hpp"

namespace unsmear::test {
namespace {

const HardProcess& thj_process() {
  static const HardProcess process({.matrix_element = "thj", .scale = 149},
                                   std::array{ParameterSpec{.name = "alpha", .degrees = true}}, {});
  return process;
}

/// The Higgs boson's pT, the jet's |η|, and the mass of the two heavy particles.
std::array<double, 3> observables(const FourVector& top, const FourVector& higgs,
                                  const FourVector& jet) {
  return {higgs.pt(), std::abs(jet.eta()), (top + higgs).mass()};
}

TEST(EventSampler, ParametersAreUniformAndEventsFollowTheirNormalisedCrossSection) {
  constexpr int count = 3000;
  const std::vector<OutgoingCut> cuts{{}, {}, {20, 4.5}};
  const EventSampler sampler(thj_process(), {{0, 180}}, cuts);
  const Integrator integrator(thj_process(), std::array{0.0, 90.0}, cuts);
  Random random(9);
  const auto points = integrator.draw(100'000, random);

  // Means on a grid of α, from weighted points.
  std::vector<double> grid(18);
  for (std::size_t k = 0; k < grid.size(); ++k) grid[k] = 10.0 * k + 5;
  const auto weights = integrator.weigh(points, grid);
  std::vector<std::array<double, 4>> sums(grid.size());
  for (std::size_t i = 0; i < points.weights.size(); ++i) {
    const auto p = [&](int k) { return FourVector::load(&points.momenta[12 * i + 4 * k]); };
    const auto own = observables(p(0), p(1), p(2));
    for (std::size_t k = 0; k < grid.size(); ++k) {
      for (int o = 0; o < 4; ++o) sums[k][o] += weights[i * grid.size() + k] * (o < 3 ? own[o] : 1);
    }
  }

  // Each residual is also taken with the sign of α − 90°, which finds a wrong dependence on α.
  std::array<double, 8> residuals{}, squares{};
  double excess = 0;
  for (int i = 0; i < count; ++i) {
    const auto event = sampler.draw(Random(1).keyed(i));
    const auto& p = event.momenta;
    ASSERT_LT(std::abs((p[0] + p[1] - p[2] - p[3] - p[4]).e), 1e-8);
    ASSERT_GT(p[4].pt(), 20);
    excess += event.excess;
    const auto& sum = sums.at(static_cast<std::size_t>(event.values[0] / 10));
    const auto own = observables(p[2], p[3], p[4]);
    const double side = event.values[0] < 90 ? -1 : 1;
    const auto add = [&](int place, double residual) {
      residuals[place] += residual;
      squares[place] += residual * residual;
    };
    for (int o = 0; o < 3; ++o) {
      add(o, own[o] - sum[o] / sum[3]);
      add(3 + o, side * (own[o] - sum[o] / sum[3]));
    }
    add(6, side);
    add(7, event.cross_section / (sum[3] / 100'000) - 1);
  }
  for (int k = 0; k < 8; ++k) EXPECT_LT(std::abs(residuals[k]), 4 * std::sqrt(squares[k])) << k;
  EXPECT_LT(excess, 0.002 * count);
}

TEST(EventSampler, FlavoursFollowTheirShareOfTheCrossSection) {
  const EventSampler sampler(thj_process(), {{45, 45}});
  const auto& process = thj_process();
  const auto& subprocesses = process.matrix_element().subprocesses();
  std::array<double, 8> seen{}, expected{};
  for (int i = 0; i < 1000; ++i) {
    const auto event = sampler.draw(Random(2).keyed(i));
    ASSERT_EQ(event.values[0], 45);
    std::array<double, 12> momenta{};
    for (int k = 0; k < 3; ++k) event.momenta[2 + k].store(&momenta[4 * k]);
    const auto parts = process.by_subprocess(momenta, event.values);
    double sum = 0;
    thj_process().differential(momenta, event.values, {&sum, 1});
    for (int k = 0; k < 8; ++k) {
      expected[k] += parts[k] / sum;
      seen[k] +=
          event.pdg == subprocesses[k].pdg && event.colours == subprocesses[k].colours ? 1 : 0;
    }
  }
  for (int k = 0; k < 8; ++k) EXPECT_NEAR(seen[k], expected[k], 4 * std::sqrt(expected[k]));
  EXPECT_THAT([] { EventSampler(thj_process(), {{0, 0}}, {{6499}, {6499}, {6499}}); },
              refuses("is zero"));
}

}  // namespace
}  // namespace unsmear::test
