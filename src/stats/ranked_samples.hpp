#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace unsmear {

/// The true value of one observable in each event, and the event's posterior samples in rising
/// order. A value that is not finite is undefined.
class RankedSamples {
 public:
  /// `samples` holds `per_event` values for each truth, event after event. Where all values agree
  /// to a part in a million they are made equal, since their order is then only rounding.
  RankedSamples(std::span<const double> truth, std::span<const double> samples,
                std::size_t per_event);

  [[nodiscard]] std::size_t per_event() const { return per_event_; }
  [[nodiscard]] std::span<const double> truth() const { return truth_; }
  /// Returns the defined samples of an event.
  [[nodiscard]] std::span<const double> samples(std::size_t row) const {
    return std::span(samples_).subspan(row * per_event_, defined_[row]);
  }

  /// Writes the share of an event's samples in each interval that `cuts` divide the real line into,
  /// each closed below, and last the undefined share: cuts.size() + 2 numbers that sum to 1.
  void bin_shares(std::size_t row, std::span<const double> cuts, std::span<double> shares) const;

 private:
  std::size_t per_event_;
  std::vector<double> truth_;
  std::vector<double> samples_;
  std::vector<std::size_t> defined_;
};

/// Returns a value's bin index among the numbers of `bin_shares`.
std::size_t bin_of(double value, std::span<const double> cuts);

}  // namespace unsmear
