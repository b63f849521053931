#include "unsmear/simulate/tally.hpp"

#include <algorithm>

namespace unsmear {

void Tally::add(const SimulatedChunk& chunk) {
  ++chunks;
  rows += chunk.rows.events;
  generated += chunk.events.size();
  for (const auto& event : chunk.events) {
    sum_of_weights += event.weight;
    excess += event.excess;
    squared_rows_ += static_cast<double>(event.rows) * event.rows;
    squared_weights_ += event.weight * event.weight;
    is_weighted = is_weighted || (event.rows > 0 && event.weight != 1);
    if (event.steps_passed < chunk.steps.size()) {
      abandoned += chunk.steps[event.steps_passed] == completed_step ? 1 : 0;
      continue;
    }
    ++selected;
    selected_weights_ += event.weight;
    selected_squared_weights_ += event.weight * event.weight;
  }
  if (chunk.events.empty() || std::isnan(chunk.events.back().so_far.value)) return;
  const auto [value, error] = chunk.events.back().so_far;
  const auto count = static_cast<double>(chunk.events.size());
  estimated_events_ += count;
  sum_of_estimates_ += count * value;
  variance_of_sum_ += count * count * error * error;
  stated_error_ = chunk.stated_error;
}

std::size_t Tally::min_rows_before(std::size_t index) const {
  if (generated == 0 || index <= chunks) return rows;
  // The others' rows for each event, at five standard deviations below ours. The term in z² covers
  // losses so rare that none has been seen here.
  constexpr double z = 5;
  const auto own = static_cast<double>(generated),
             others = static_cast<double>((index - chunks) * events_in_chunk);
  const double mean = static_cast<double>(rows) / own, inverse_count = 1 / own + 1 / others;
  const double variance = std::max(0.0, squared_rows_ / own - mean * mean);
  const double least = mean - z * std::sqrt(variance * inverse_count) - z * z * inverse_count;
  return rows + static_cast<std::size_t>(others * std::max(0.0, least));
}

CrossSection Tally::cross_section() const {
  return {sum_of_estimates_ / estimated_events_,
          std::max(stated_error_, std::sqrt(variance_of_sum_) / estimated_events_)};
}

CrossSection Tally::selected_cross_section() const {
  // ε = Σ_pass w / Σ w has the variance ((1 − ε)² Σ_pass w² + ε² Σ_fail w²) / (Σ w)².
  const double share = selected_weights_ / sum_of_weights;
  const double failed = std::max(0.0, squared_weights_ - selected_squared_weights_);
  const double share_error =
      std::sqrt((1 - share) * (1 - share) * selected_squared_weights_ + share * share * failed) /
      sum_of_weights;
  const auto [value, error] = cross_section();
  return {value * share, std::hypot(error * share, value * share_error)};
}

}  // namespace unsmear
