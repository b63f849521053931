#include "unsmear/reconstruction/recoil.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace unsmear {
namespace {

using Vector3 = std::array<double, 3>;

constexpr std::size_t unknowns = Recoil::size;
using Unknowns = std::array<double, unknowns>;

/// The nominal errors of log pT, φ and η.
constexpr Vector3 lepton_errors{0.025, 0.005, 0.005}, jet_errors{0.25, 0.08, 0.08};
/// A leaf counts as tail × log(1 + χ² / tail), and one without a jet as `lost_chi2`.
constexpr double tail = 6, lost_chi2 = 11;

/// Turns the event in its rest frame by Rodrigues's formula, and then gives it the recoil's motion.
void move_to(const DecayChains& chains, const FourVector& total, const Unknowns& recoil,
             MatchedEvent& event) {
  const double mass = total.mass();
  const RestFrame before(total, mass);
  const RestFrame after(
      FourVector::from_px_py_rapidity_m(mass * recoil[0], mass * recoil[1], recoil[2], mass), mass);
  const ThreeVector turn{recoil[3], recoil[4], recoil[5]};
  const double angle = std::max(turn.norm(), 1e-30), cos = std::cos(angle), sin = std::sin(angle);
  const auto axis = turn * (1 / angle);
  for (auto& p : std::span(event.p).first(chains.card_nodes)) {
    const auto own = before.into(p);
    const auto v = own.momentum();
    const auto [x, y, z] = v * cos + axis.cross(v) * sin + axis * (axis.dot(v) * (1 - cos));
    p = after.out_of({own.e, x, y, z});
  }
}

/// Solves Lᵀ x = b for the first `count` unknowns. The later entries of b are taken as known x.
Unknowns solve_transposed(const RecoilFit::Point& point, Unknowns b, std::size_t count) {
  for (std::size_t i = count; i-- > 0;) {
    for (std::size_t k = i + 1; k < unknowns; ++k) b[i] -= point.factor[k][i] * b[k];
    b[i] /= point.factor[i][i];
  }
  return b;
}

/// Takes a step of Gauss and Newton in the first `count` values of the point's recoil, and returns
/// the χ² that it should gain.
double improve(const RecoilFit::Point& point, std::size_t count, Recoil& next) {
  Unknowns pulls{};
  for (std::size_t i = 0; i < count; ++i) {
    pulls[i] = point.gradient[i];
    for (std::size_t k = 0; k < i; ++k) pulls[i] -= point.factor[i][k] * pulls[k];
    pulls[i] /= point.factor[i][i];
  }
  const Unknowns move = solve_transposed(point, pulls, count);
  next = point.recoil;
  for (std::size_t i = 0; i < count; ++i) next.values[i] -= std::clamp(move[i], -0.3, 0.3);
  return std::inner_product(pulls.begin(), pulls.end(), pulls.begin(), 0.0);
}

/// Returns the widths of a recoil's prior. A soft one hardly turns the event, or changes its
/// rapidity.
Unknowns prior_widths(const Recoil& recoil) {
  const double boost = std::hypot(recoil.values[0], recoil.values[1]), tilt = 0.012 + 0.7 * boost;
  return {0.4, 0.4, 0.02 + boost, tilt, tilt, tilt / 3};
}

}  // namespace

RecoilNumbers Recoil::apply(const DecayChains& chains, MatchedEvent& event) const {
  const auto total = chains.total(event.p);
  move_to(chains, total, values, event);
  const double phi = std::atan2(values[1], values[0]), cos = std::cos(phi), sin = std::sin(phi);
  return {values[4] * cos - values[3] * sin, total.rapidity() - values[2],
          values[3] * cos + values[4] * sin, values[5]};
}

Recoil Recoil::of(const FourVector& total, const double* numbers) {
  const double mass = total.mass(), cos = std::cos(total.phi()), sin = std::sin(total.phi());
  return {{total.px / mass, total.py / mass, total.rapidity(), numbers[2] * cos - numbers[0] * sin,
           numbers[0] * cos + numbers[2] * sin, numbers[3]}};
}

void undo_recoil(const DecayChains& chains, const double* numbers, MatchedEvent& event) {
  const auto total = chains.total(event.p);
  const auto done = Recoil::of(total, numbers).values;
  move_to(chains, total, {0, 0, done[2] + numbers[1], -done[3], -done[4], -done[5]}, event);
}

RecoilFit::RecoilFit(const DecayChains& chains, const RecoObjects& reco, const MatchedEvent& truth)
    : chains_(chains),
      reco_(reco),
      truth_(truth),
      mass_(chains.total(truth.p).mass()),
      rapidity_(chains.total(truth.p).rapidity()) {
  best_ = std::ranges::min(minima(lost_chi2), {}, &Point::chi2);
}

double RecoilFit::gain() const { return evaluate({{0, 0, rapidity_}}).chi2 - best_.chi2; }

// With η counted from the event's rapidity, a small boost β moves a light particle by δ log pT = β∥
// cosh η, δφ = β⊥ cosh η and δη = β_z − β∥ sinh η. A small turn ω moves it by δ log pT = ω⊥ sinh η,
// δφ = ω_z − ω∥ sinh η and δη = −ω⊥ cosh η.
RecoilFit::Point RecoilFit::evaluate(const Recoil& recoil) const {
  Point point{recoil};
  std::array<Unknowns, unknowns> curvature{};
  const auto add = [&](const Unknowns& slopes, double residual, double weight) {
    for (std::size_t i = 0; i < unknowns; ++i) {
      point.gradient[i] += weight * slopes[i] * residual;
      for (std::size_t k = 0; k <= i; ++k) curvature[i][k] += weight * slopes[i] * slopes[k];
    }
  };
  const Unknowns widths = prior_widths(recoil), narrowest = prior_widths({});
  for (std::size_t i = 0; i < unknowns; ++i) {
    Unknowns slopes{};
    slopes[i] = 1 / widths[i];
    const double pull = (recoil.values[i] - (i == 2 ? rapidity_ : 0)) * slopes[i];
    point.chi2 += pull * pull;
    add(slopes, pull, 1);
  }
  point.chi2 += 2 * std::log(widths[3] / narrowest[3]);

  MatchedEvent event = truth_;
  recoil.apply(chains_, event);
  event.match(chains_, reco_);
  for (const auto leaf : chains_.leaves) {
    if (event.objects[leaf] == no_object) {
      point.chi2 += lost_chi2;
      continue;
    }
    const auto& object = reco_.all[event.objects[leaf]];
    const auto [eta, phi] = event.directions[leaf];
    const Vector3& errors = chains_.nodes[leaf].is_sharp ? lepton_errors : jet_errors;
    const Vector3 gaps{std::log(event.p[leaf].pt()) - object.log_pt, wrap(phi - object.phi),
                       eta - object.eta};
    double chi2 = 0;
    for (std::size_t i = 0; i < 3; ++i) chi2 += std::pow(gaps[i] / errors[i], 2);
    point.chi2 += tail * std::log1p(chi2 / tail);
    const double cosh = std::cosh(eta - recoil.values[2]), sinh = std::sinh(eta - recoil.values[2]);
    const double cos = std::cos(phi), sin = std::sin(phi);
    const std::array<Unknowns, 3> slopes{
        {{cosh * cos, cosh * sin, 0, -sinh * sin, sinh * cos, 0},
         {-cosh * sin, cosh * cos, 0, -sinh * cos, -sinh * sin, 1},
         {-sinh * cos, -sinh * sin, 1, cosh * sin, -cosh * cos, 0}}};
    for (std::size_t i = 0; i < 3; ++i)
      add(slopes[i], gaps[i], 1 / (errors[i] * errors[i] * (1 + chi2 / tail)));
  }

  auto& factor = point.factor;
  for (std::size_t i = 0; i < unknowns; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      double rest = curvature[i][j];
      for (std::size_t k = 0; k < j; ++k) rest -= factor[i][k] * factor[j][k];
      factor[i][j] = i == j ? std::sqrt(rest) : rest / factor[j][j];
    }
  }
  return point;
}

// Gauss and Newton's steps, of which the best is kept.
RecoilFit::Point RecoilFit::descend(Point point) const {
  constexpr int max_steps = 15;
  Point best = point;
  for (int step = 0; step < max_steps; ++step) {
    Recoil next;
    if (!(improve(point, unknowns, next) > 0.05)) break;
    point = evaluate(next);
    if (point.chi2 < best.chi2) best = point;
  }
  return best;
}

std::vector<RecoilFit::Point> RecoilFit::minima(double enough) const {
  std::vector all{descend(evaluate({{0, 0, rapidity_}}))};
  for (const auto& jet : reco_.all) {
    if (all.back().chi2 < enough) break;
    if (chains_.given.slots()[jet.slot].kind == Slot::Kind::collection)
      all.push_back(descend(evaluate({{-jet.p.px / mass_, -jet.p.py / mass_, rapidity_}})));
  }
  return all;
}

// The leading block of L is the factor of the curvature in the values that are still open, and the
// last of those has the width 1 / L_ii.
Recoil RecoilFit::walk(Point start, const Choose& choose) const {
  constexpr int max_steps = 3;
  Recoil recoil = start.recoil;
  for (std::size_t open = unknowns; open-- > 0;) {
    Unknowns shift{};
    const double value = choose(open, recoil.values[open], 1 / start.factor[open][open]);
    shift[open] = value - std::exchange(recoil.values[open], value);
    shift = solve_transposed(start, shift, open);
    for (std::size_t i = 0; i < open; ++i) recoil.values[i] += shift[i];
    for (int step = 0; step < max_steps && open > 0; ++step) {
      start = evaluate(recoil);
      if (!(improve(start, open, recoil) > 0.3)) break;
    }
  }
  return recoil;
}

Recoil RecoilFit::draw(Random& random) const {
  return walk(best_, [&](std::size_t, double centre, double width) {
    return centre + width * random.normal();
  });
}

}  // namespace unsmear
