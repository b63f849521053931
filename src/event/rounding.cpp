#include "unsmear/event/rounding.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace unsmear {
namespace {

/// The numbers that a file may store, in the order of `stored_numbers`.
enum Stored : std::size_t { stored_e, stored_px, stored_py, stored_pz, stored_pt, stored_eta };

std::array<double, 7> stored_numbers(const FourVector& p) {
  return {p.e, p.px, p.py, p.pz, p.pt(), p.eta(), p.phi()};
}

/// The multiples of `unit` times a power of `base`.
struct Grid {
  std::int64_t base;
  double unit;
};
/// The last is that of binary numbers in MeV.
constexpr std::array<Grid, 3> all_grids{{{10, 1}, {2, 1}, {2, 1e-3}}};

/// Returns how far a stored number may have moved on its way through float32 and other components.
double slack_of(std::size_t number, double value) {
  return 2.5e-7 * (std::abs(value) + (number >= stored_eta ? 1 : 0));
}

/// Returns the step of the coarsest such grid that holds the value, or 0 if none can be resolved.
double step_on(const Grid& grid, double value, double slack, double largest) {
  const auto base = static_cast<double>(grid.base);
  double step =
      grid.unit * std::pow(base, std::ceil(std::log(4 * slack / grid.unit) / std::log(base)));
  const double nearest = std::nearbyint(value / step);
  if (!(std::abs(value - nearest * step) <= slack) || nearest == 0) return 0;
  for (auto n = static_cast<std::int64_t>(nearest); n % grid.base == 0 && step * base <= largest;
       n /= grid.base) {
    step *= base;
  }
  return step;
}

/// Returns the step of a stored number. One value may lie on a coarser grid than its file's by
/// chance. That only widens its tolerance.
double step_of(const Grid& grid, std::size_t number, double value) {
  const double largest = number >= stored_eta ? 0.13 : std::max(1.01, std::abs(value) / 9);
  const auto step_at = [&](double own) {
    return step_on(grid, own, slack_of(number, own), largest);
  };
  // Some files have φ from 0 to 2π.
  const bool may_wrap = number > stored_eta && value < 0;
  return std::max(step_at(value), may_wrap ? step_at(value + 2 * std::numbers::pi) : 0);
}

/// Returns how far rounding to float32, or to four decimals, can move m² [GeV²].
double min_tolerance(const FourVector& p) { return 1e-3 + 3e-4 * p.e + 1e-6 * p.e * p.e; }

/// Returns the commonest mass. Soft particles are rounded least, and must come first.
double commonest_mass(std::span<const RoundedVector> vectors) {
  const auto softest = vectors.first(std::min<std::size_t>(vectors.size(), 300));
  const auto mode = std::ranges::max(softest, {}, [&](const RoundedVector& a) {
    return std::ranges::count_if(softest, [&](const RoundedVector& b) {
      return std::abs(a.p.mass2() - b.p.mass2()) < 1e-3 + 1.5 * b.mass2_error;
    });
  });
  double mass2 = mode.p.mass2();
  // No rounded vector has the very mass, but the mean of those that are compatible with it does.
  for (int pass = 0; pass < 3 && mode.mass2_error > 1e-3; ++pass) {
    double sum = 0, weights = 0;
    for (const auto& [p, error, pt_error] : vectors) {
      if (error == 0 || std::abs(p.mass2() - mass2) > 0.012 + 3 * error) continue;
      sum += p.mass2() / (error * error);
      weights += 1 / (error * error);
    }
    if (weights > 0) mass2 = sum > 3 * std::sqrt(weights) ? sum / weights : 0;
  }
  return std::sqrt(std::max(mass2, 0.0));
}

}  // namespace

Rounding::Rounding(std::span<const double> rows, std::size_t width, std::size_t offset) {
  constexpr std::size_t max_examined = 1000;
  std::array<std::array<double, grids>, numbers> fine{}, coarse{};
  std::array<double, numbers> seen{};
  const std::size_t events = rows.size() / width;
  for (std::size_t e = 0; e < events; e += events / max_examined + 1) {
    const auto values = stored_numbers(FourVector::load(&rows[e * width + offset]));
    for (std::size_t n = 0; n < numbers; ++n) {
      if (values[n] == 0) continue;
      ++seen[n];
      for (std::size_t g = 0; g < grids; ++g) {
        const double step = step_of(all_grids[g], n, values[n]);
        fine[n][g] += step > 0 ? 1 : 0;
        coarse[n][g] += step > 400 * slack_of(n, values[n]) ? 1 : 0;
      }
    }
  }
  // Chance puts at most half of the values on the finest grid, and 0.5% on a coarse one. The coarse
  // grids show where only some of a sample's files are rounded.
  for (std::size_t n = 0; n < numbers; ++n) {
    for (std::size_t g = 0; g < grids; ++g) {
      lies_on_[n][g] = fine[n][g] > 0.8 * seen[n] + 2 || coarse[n][g] > 0.02 * seen[n] + 2;
    }
  }
}

std::vector<FourVector> Rounding::shifts(const FourVector& p) const {
  const auto is_rounded = [](const auto& own) { return std::ranges::count(own, true) > 0; };
  std::vector<FourVector> all;
  if (std::ranges::none_of(lies_on_, is_rounded) || !(p.e > 0)) return all;
  const auto values = stored_numbers(p);
  const double pt = std::max(p.pt(), 1e-9);
  const std::array<FourVector, numbers> slopes{{{1, 0, 0, 0},
                                                {0, 1, 0, 0},
                                                {0, 0, 1, 0},
                                                {0, 0, 0, 1},
                                                {0, p.px / pt, p.py / pt, p.pz / pt},
                                                {0, 0, 0, p.momentum().norm()},
                                                {0, -p.py, p.px, 0}}};
  for (std::size_t n = 0; n < numbers; ++n) {
    if (!is_rounded(lies_on_[n])) continue;
    double step = 4 * slack_of(n, values[n]);
    for (std::size_t g = 0; g < grids; ++g) {
      if (lies_on_[n][g]) step = std::max(step, step_of(all_grids[g], n, values[n]));
    }
    const double error = step / std::sqrt(12.0);
    const auto shift = slopes[n].momentum() * error;
    // Where the file stores the mass and not the energy, the energy follows the momentum.
    const double energy =
        is_rounded(lies_on_[stored_e]) ? slopes[n].e * error : shift.dot(p.momentum()) / p.e;
    all.push_back({energy, shift.x, shift.y, shift.z});
  }
  return all;
}

std::vector<RoundedVector> rounded_sums(std::span<const double> rows, std::size_t width,
                                        std::span<const std::size_t> offsets) {
  constexpr std::size_t max_examined = 20000;
  std::vector<Rounding> roundings;
  roundings.reserve(offsets.size());
  for (const auto offset : offsets) roundings.emplace_back(rows, width, offset);
  std::vector<RoundedVector> sums;
  const std::size_t events = rows.size() / width;
  for (std::size_t e = 0; e < events; e += events / max_examined + 1) {
    const auto at = [&](std::size_t offset) { return FourVector::load(&rows[e * width + offset]); };
    if (std::ranges::any_of(offsets, [&](auto offset) { return at(offset).is_absent(); })) continue;
    FourVector sum;
    for (const auto offset : offsets) sum += at(offset);
    double mass2_variance = 0, pt_variance = 0;
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      for (const auto& shift : roundings[i].shifts(at(offsets[i]))) {
        mass2_variance += std::pow(2 * (sum.e * shift.e - sum.momentum().dot(shift.momentum())), 2);
        pt_variance += shift.px * shift.px + shift.py * shift.py;
      }
    }
    sums.push_back({sum, std::sqrt(mass2_variance), std::sqrt(pt_variance)});
  }
  return sums;
}

std::optional<double> fixed_mass(std::vector<RoundedVector> vectors, bool has_flavours) {
  // Quarks and leptons up to the b quark [GeV].
  constexpr double heaviest_flavour = 5.2;
  const int flavours = has_flavours ? 6 : 1;
  std::ranges::sort(vectors, {}, [](const RoundedVector& own) { return own.p.e; });
  const std::size_t events = vectors.size();
  std::optional<double> commonest;
  std::size_t sharp = 0;
  for (int flavour = 0; flavour < flavours && 100 * vectors.size() > events; ++flavour) {
    const double mass = commonest_mass(vectors);
    if (!commonest) commonest = mass;
    if (flavour > 0 && std::max(mass, *commonest) > heaviest_flavour) return std::nullopt;
    std::erase_if(vectors, [&](const RoundedVector& own) {
      // Electrons and muons lie so close that they count as one flavour.
      const double distance =
          (std::abs(own.p.mass2() - mass * mass) - 0.012 - 3 * own.mass2_error) /
          min_tolerance(own.p);
      sharp += distance < 0.3 ? 1 : 0;
      return distance < 1;
    });
  }
  // Windows around a few values can also cover a narrow continuum, but that fills them evenly.
  return 100 * vectors.size() <= events && 10 * sharp >= 8 * events ? commonest : std::nullopt;
}

}  // namespace unsmear
