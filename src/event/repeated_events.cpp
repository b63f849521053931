#include "unsmear/event/repeated_events.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "unsmear/base/random.hpp"
#include "unsmear/event/distinct_values.hpp"
#include "unsmear/event/sentinels.hpp"

namespace unsmear {
namespace {

/// Fewer different values are taken for labels.
constexpr std::size_t min_in_continuum = 30;

/// Returns whether the values are whole or evenly spaced, or recur no more often than their
/// precision explains. Between random values, only 5% of the spacings are within a tenth of the one
/// before, and 0.5% within a hundredth. A fine grid makes about as many spacings equal as values
/// recur.
bool lie_on_a_grid(std::span<const DistinctValue> all) {
  std::size_t whole = 0, even = 0, equal = 0, recurring = 0;
  for (std::size_t i = 2; i < all.size(); ++i) {
    const double spacing = all[i].value - all[i - 1].value;
    const double change = std::abs(all[i - 1].value - all[i - 2].value - spacing) / spacing;
    whole += all[i].value == std::floor(all[i].value) ? 1 : 0;
    even += change < 0.1 ? 1 : 0;
    equal += change < 0.01 ? 1 : 0;
    recurring += all[i].count > 1 ? 1 : 0;
  }
  return 10 * whole > 9 * (all.size() - 2) || 3 * even > all.size() ||
         (100 * equal > all.size() && recurring < 2 * equal);
}

/// Returns whether a value has more than five significant digits.
bool looks_random(double value) {
  const double digits = value * std::pow(10, 4 - std::floor(std::log10(std::abs(value))));
  return std::abs(digits - std::round(digits)) > 1e-7 * std::abs(digits);
}

/// Returns the point masses. Resampling by weight gives a heavy event far more copies than its
/// neighbours have. So where many values that look random recur, such a one is a point mass only if
/// it holds a large share.
std::vector<double> recurring_by_nature(std::span<const DistinctValue> all) {
  const bool has_copies = std::ranges::count_if(all, [](const DistinctValue& own) {
                            return own.count >= 5 && looks_random(own.value);
                          }) >= 10;
  const double events = count_events(all);
  std::vector<double> found;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!stands_out(all, i)) continue;
    if (!has_copies || !looks_random(all[i].value) || 10 * all[i].count > events) {
      found.push_back(all[i].value);
    }
  }
  return found;
}

}  // namespace

EventKeys::EventKeys(const EventSchema& schema, std::span<const double> rows)
    : width_(schema.width()) {
  for (const auto& slot : schema.slots()) {
    for (std::size_t place = slot.offset; place < slot.offset + slot.width(); ++place) {
      const auto all = distinct_values(real_values(schema, rows, place));
      // Rounding leaves the components of momenta on a grid, but too many to recur together.
      if (all.size() < min_in_continuum || (!slot.has_particles() && lie_on_a_grid(all))) {
        continue;
      }
      auto& point_masses = continua_.emplace_back(place).point_masses;
      if (!slot.has_particles()) point_masses = recurring_by_nature(all);
      if (point_masses.empty()) return;
    }
  }
}

void EventKeys::append(std::span<const double> rows, std::vector<std::uint64_t>& keys) const {
  for (std::size_t first = 0; first < rows.size(); first += width_) {
    const auto row = rows.subspan(first, width_);
    const bool is_unique = std::ranges::any_of(continua_, [&](const Continuum& own) {
      return !std::ranges::binary_search(own.point_masses, row[own.place]);
    });
    Random key(0);
    for (const double value : row) key = key.keyed(std::bit_cast<std::uint64_t>(value));
    keys.push_back(is_unique ? key.bits() : 0);
  }
}

Indices first_copies(std::span<const std::uint64_t> keys) {
  std::vector<std::pair<std::uint64_t, std::size_t>> sorted(keys.size());
  for (std::size_t row = 0; row < keys.size(); ++row) sorted[row] = {keys[row], row};
  std::ranges::sort(sorted);
  Indices firsts(keys.size());
  std::iota(firsts.begin(), firsts.end(), 0);
  std::size_t copies = 0;
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    if (sorted[i].first == 0 || sorted[i].first != sorted[i - 1].first) continue;
    firsts[sorted[i].second] = firsts[sorted[i - 1].second];
    ++copies;
  }
  return 100 * copies > keys.size() ? firsts : Indices();
}

Indices first_copies(const EventSchema& schema, std::span<const double> rows) {
  std::vector<std::uint64_t> keys;
  EventKeys(schema, rows).append(rows, keys);
  return first_copies(keys);
}

std::vector<double> event_shares(std::span<const std::size_t> firsts) {
  std::vector<double> rows(firsts.size()), shares(firsts.size());
  for (const auto first : firsts) ++rows[first];
  for (std::size_t row = 0; row < firsts.size(); ++row) shares[row] = 1 / rows[firsts[row]];
  return shares;
}

}  // namespace unsmear
