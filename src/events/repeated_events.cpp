#include "unsmear/events/repeated_events.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "unsmear/base/random.hpp"
#include "unsmear/events/distinct_values.hpp"
#include "unsmear/events/sentinels.hpp"

namespace unsmear {
namespace {

/// Fewer different values are taken for labels.
constexpr std::size_t fewest_in_continuum = 30;

/// Whether the values are whole or evenly spaced. Between random values, only 5% of the spacings
/// are within a tenth of the one before.
bool lie_on_a_grid(std::span<const DistinctValue> all) {
  std::size_t whole = 0, even = 0;
  for (std::size_t i = 2; i < all.size(); ++i) {
    const double spacing = all[i].value - all[i - 1].value;
    whole += all[i].value == std::floor(all[i].value) ? 1 : 0;
    even += std::abs(all[i - 1].value - all[i - 2].value - spacing) < 0.1 * spacing ? 1 : 0;
  }
  return 10 * whole > 9 * (all.size() - 2) || 3 * even > all.size();
}

}  // namespace

EventKeys::EventKeys(const Side& side, std::span<const double> rows) : width_(side.width()) {
  for (const auto& slot : side.slots()) {
    for (std::size_t place = slot.offset; place < slot.offset + slot.width(); ++place) {
      const auto all = distinct_values(real_values(side, rows, place));
      // Rounding leaves the components of momenta on a grid, but too many to recur together.
      if (all.size() < fewest_in_continuum || (!slot.has_particles() && lie_on_a_grid(all))) {
        continue;
      }
      auto& point_masses = continua_.emplace_back(place).point_masses;
      for (std::size_t i = 0; i < all.size() && !slot.has_particles(); ++i) {
        if (stands_out(all, i)) point_masses.push_back(all[i].value);
      }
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

std::vector<std::size_t> first_copies(std::span<const std::uint64_t> keys) {
  std::vector<std::pair<std::uint64_t, std::size_t>> sorted(keys.size());
  for (std::size_t row = 0; row < keys.size(); ++row) sorted[row] = {keys[row], row};
  std::ranges::sort(sorted);
  std::vector<std::size_t> firsts(keys.size());
  std::iota(firsts.begin(), firsts.end(), 0);
  std::size_t copies = 0;
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    if (sorted[i].first == 0 || sorted[i].first != sorted[i - 1].first) continue;
    firsts[sorted[i].second] = firsts[sorted[i - 1].second];
    ++copies;
  }
  return 100 * copies > keys.size() ? firsts : std::vector<std::size_t>();
}

std::vector<std::size_t> first_copies(const Side& side, std::span<const double> rows) {
  std::vector<std::uint64_t> keys;
  EventKeys(side, rows).append(rows, keys);
  return first_copies(keys);
}

std::vector<double> event_shares(std::span<const std::size_t> firsts) {
  std::vector<double> rows(firsts.size()), shares(firsts.size());
  for (const auto first : firsts) ++rows[first];
  for (std::size_t row = 0; row < firsts.size(); ++row) shares[row] = 1 / rows[firsts[row]];
  return shares;
}

}  // namespace unsmear
