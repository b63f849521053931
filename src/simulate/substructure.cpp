#include "unsmear/simulate/substructure.hpp"

#include <Pythia8/FJcore.h>

#include <array>
#include <limits>
#include <vector>

namespace unsmear {
namespace {

using Particles = std::vector<fjcore::PseudoJet>;

void add_subjets(const Particles& particles, double total_pt, Substructure& result) {
  // So wide that no particle merges with the beam.
  constexpr double radius = 100;
  const fjcore::ClusterSequence history(particles,
                                        fjcore::JetDefinition(fjcore::kt_algorithm, radius));
  const std::array taus{&result.tau1, &result.tau2, &result.tau3};
  const std::array scales{&result.sqrt_d12, &result.sqrt_d23};
  for (int count = 1; count <= 3 && count < std::ssize(particles); ++count) {
    const auto axes = history.exclusive_jets(count);
    for (const auto& particle : particles) {
      double nearest = std::numeric_limits<double>::infinity();
      for (const auto& axis : axes) nearest = std::min(nearest, particle.delta_R(axis));
      *taus[count - 1] += particle.pt() * nearest / total_pt;
    }
    if (count < 3) *scales[count - 1] = radius * std::sqrt(history.exclusive_dmerge(count));
  }
}

void add_correlations(const Particles& particles, double total_pt, Substructure& result) {
  const std::size_t n = particles.size();
  std::vector<double> share(n), distance(n * n);
  double e2 = 0, e3 = 0;
  for (std::size_t i = 0; i < n; ++i) {
    share[i] = particles[i].pt() / total_pt;
    for (std::size_t j = 0; j < i; ++j) {
      distance[i * n + j] = particles[i].delta_R(particles[j]);
      const double pair = share[i] * share[j] * distance[i * n + j];
      e2 += pair;
      for (std::size_t k = 0; k < j; ++k) {
        e3 += pair * share[k] * distance[i * n + k] * distance[j * n + k];
      }
    }
  }
  if (e2 == 0) return;
  result.c2 = e3 / (e2 * e2);
  result.d2 = result.c2 / e2;
}

double planar_flow(std::span<const FourVector> constituents) {
  FourVector jet;
  for (const auto& p : constituents) jet += p;
  const auto axis = jet.momentum().unit();
  const auto u = axis.cross({0, 0, 1}).unit({1, 0, 0}), v = axis.cross(u);
  double uu = 0, uv = 0, vv = 0;
  for (const auto& p : constituents) {
    const double a = p.momentum().dot(u), b = p.momentum().dot(v);
    uu += a * a / p.e;
    uv += a * b / p.e;
    vv += b * b / p.e;
  }
  return uu + vv > 0 ? 4 * (uu * vv - uv * uv) / ((uu + vv) * (uu + vv)) : 0;
}

}  // namespace

Substructure substructure(std::span<const FourVector> constituents) {
  Substructure result{.n_constituents = static_cast<double>(constituents.size())};
  Particles particles;
  double total_pt = 0, squares = 0;
  for (const auto& p : constituents) {
    particles.emplace_back(p.px, p.py, p.pz, p.e);
    total_pt += p.pt();
    squares += p.pt() * p.pt();
  }
  if (total_pt == 0) return result;
  result.ptd = std::sqrt(squares) / total_pt;
  add_subjets(particles, total_pt, result);
  add_correlations(particles, total_pt, result);
  if (constituents.size() > 2) result.planar_flow = planar_flow(constituents);
  return result;
}

}  // namespace unsmear
