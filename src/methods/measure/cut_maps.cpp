#include "unsmear/measure/cut_maps.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace unsmear {
namespace {

using WindowEdges = std::array<double, 4>;

constexpr WindowEdges edge_images{0, AzimuthWindow::near_image, AzimuthWindow::far_image,
                                  std::numbers::pi};

double between_edges(double value, const WindowEdges& from, const WindowEdges& to, double& slope) {
  const double size = std::abs(value);
  const std::size_t segment = size < from[1] ? 0 : size < from[2] ? 1 : 2;
  const double ratio = (to[segment + 1] - to[segment]) / (from[segment + 1] - from[segment]);
  slope *= ratio;
  return std::copysign(to[segment] + ratio * (size - from[segment]), value);
}

}  // namespace

// With the mother's m, pT and mT, and A = mT cosh Δy₁, the products have
//   pT₁ = m² / 2 (A − pT cos turn),  pT₂² = pT₁² − 2 A pT₁ + mT²,  pT₂ sinh Δy₂ = −pT₁ sinh Δy₁.
// So pT₁ falls as the turn grows, and each cut is a limit on it.
AzimuthWindow::AzimuthWindow(const FourVector& mother, double eta, double pt_min,
                             const SecondProduct& second) {
  const double pt = mother.pt() + 1e-6, mass2 = mother.mass2(), mt2 = mass2 + pt * pt;
  const double rapidity = mother.rapidity(), a = std::sqrt(mt2) * std::cosh(eta - rapidity);
  // The lowest pT₁ at which pT₂² = (ratio pT₁)² + floor².
  const auto meeting = [&](double ratio, double floor) {
    const double rest = mt2 - floor * floor;
    return rest / (a + std::sqrt(std::max(a * a - (1 - ratio * ratio) * rest, 0.0)));
  };
  const double room = std::max(second.eta_max + (eta > rapidity ? rapidity : -rapidity), 1e-3);
  const double hardest =
      std::min(meeting(0, second.pt_min), meeting(std::sinh(eta - rapidity) / std::sinh(room), 0));
  const double softest = std::max(pt_min, second.is_softer ? meeting(1, 0) : 0);
  const auto turn_at = [&](double own_pt) {
    return std::acos(std::clamp((a - mass2 / (2 * std::max(own_pt, 1e-6))) / pt, -1.0, 1.0));
  };

  // No segment may vanish, or the map would have no inverse. Where nothing is cut, the outer ones
  // keep so few events that the flow learns to leave them nearly empty.
  constexpr double sliver = 5e-4, narrowest = 0.03, pi = std::numbers::pi;
  const double near = std::clamp(turn_at(hardest), sliver, pi - 2 * narrowest);
  edges_ = {0, near, std::clamp(turn_at(softest), near + narrowest, pi - sliver), pi};
}

double AzimuthWindow::straighten(double turn, double& slope) const {
  return between_edges(turn, edges_, edge_images, slope);
}

double AzimuthWindow::restore(double straightened) const {
  double unused = 1;
  return between_edges(straightened, edge_images, edges_, unused);
}

}  // namespace unsmear
