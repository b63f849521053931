#include "unsmear/physics/phase_space.hpp"

#include <algorithm>
#include <numeric>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/four_vector.hpp"

namespace unsmear {
namespace {

/// pT is spread evenly below this, and logarithmically above [GeV].
constexpr double soft_pt = 20;

}  // namespace

PhaseSpace::PhaseSpace(std::vector<double> masses, double energy, std::vector<OutgoingCut> cuts)
    : masses_(std::move(masses)), energy_(energy), cuts_(std::move(cuts)), order_(masses_.size()) {
  if (cuts_.empty()) cuts_.resize(masses_.size());
  if (cuts_.size() != masses_.size()) {
    throw InputError("there are cuts for {} outgoing particles, but the matrix element has {}",
                     cuts_.size(), masses_.size());
  }
  for (const auto& cut : cuts_) {
    if (!(cut.pt_min >= 0 && cut.pt_min < energy / 2 && cut.eta_max > 0)) {
      throw InputError("the cuts pT > {} GeV and |η| < {} leave no phase space at {} GeV",
                       cut.pt_min, cut.eta_max, energy);
    }
  }
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::sort(order_, {}, [&](std::size_t i) { return std::pair(-masses_[i], i); });
}

double PhaseSpace::map(std::span<const double> cube, std::span<double> momenta) const {
  constexpr double turn = 2 * std::numbers::pi;
  const auto reject = [&] {
    std::ranges::fill(momenta, 0);
    return 0.0;
  };
  // Until the last loop, a particle's slots hold (E + pz, px, py, E − pz).
  double weight = 1, first_phi = 0, sum_x = 0, sum_y = 0;
  for (std::size_t k = 1; k < particles(); ++k) {
    const std::size_t i = order_[k];
    const double least = soft_pt + cuts_[i].pt_min;
    const double range = std::log((soft_pt + energy_ / 2) / least);
    const double pt = cuts_[i].pt_min + least * std::expm1(range * cube[3 * k - 3]);
    const double phi = first_phi + turn * cube[3 * k - 2];
    if (k == 1) first_phi = phi;
    sum_x += momenta[4 * i + 1] = pt * std::cos(phi);
    sum_y += momenta[4 * i + 2] = pt * std::sin(phi);
    weight *= pt * (soft_pt + pt) * range * turn;
  }
  momenta[4 * order_[0] + 1] = -sum_x;
  momenta[4 * order_[0] + 2] = -sum_y;

  // Taking the other rapidities towards the lightest particle's side uncouples them from it.
  const double side = particles() > 1 && cube[cube.size() - 2] < 0.5 ? -1 : 1;
  double heaviest = 0, plus = 0, minus = 0;
  for (std::size_t k = 0; k < particles(); ++k) {
    double* p = &momenta[4 * order_[k]];
    const double mass = masses_[order_[k]];
    const double transverse = std::sqrt(mass * mass + p[1] * p[1] + p[2] * p[2]);
    double boost = 1;
    if (k == 0) {
      heaviest = transverse;
    } else {
      // s > ŝ > mT mT′ exp |Δy|
      const double reach = std::log(energy_ * energy_ / (heaviest * transverse));
      if (!(reach > 0)) return reject();
      boost = std::exp((k + 1 < particles() ? side : 1) * reach * (2 * cube[3 * k - 1] - 1));
      weight *= reach;
    }
    plus += p[0] = transverse * boost;
    minus += p[3] = transverse / boost;
  }

  // x₁, x₂ < 1 bound the rapidity of the whole by ln(√s / √ŝ).
  const double reach = std::log(energy_ * energy_ / (plus * minus)) / 2;
  if (!(reach > 0 && std::isfinite(reach))) return reject();
  const double boost = std::sqrt(minus / plus) * std::exp(side * reach * (2 * cube.back() - 1));
  for (std::size_t i = 0; i < particles(); ++i) {
    double* p = &momenta[4 * i];
    const double forward = p[0] * boost, backward = p[3] / boost;
    const FourVector particle{(forward + backward) / 2, p[1], p[2], (forward - backward) / 2};
    const auto [pt_min, eta_max] = cuts_[i];
    if (particle.pt() < pt_min) return reject();
    if (std::isfinite(eta_max) && std::abs(particle.eta()) > eta_max) return reject();
    particle.store(p);
  }
  return weight * reach;
}

}  // namespace unsmear
