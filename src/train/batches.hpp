#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "unsmear/base/random.hpp"

namespace unsmear {

/// Splits a data set, and draws its training rows in batches that depend on the step alone.
///
/// An epoch holds each row as often as its weight says, by systematic resampling, and the loss is a
/// plain mean. That has the expectation of the weighted loss with less noise, and gradient clipping
/// cannot cut heavy events down. Equal weights give each row once.
class Batches {
 public:
  /// `firsts` holds for each row the first row of its event. The split keeps each event whole.
  Batches(std::span<const double> weights, std::span<const std::size_t> firsts,
          double validation_fraction, std::uint64_t seed);

  /// Returns the rows of a step, counted from 0. They are valid until the next call.
  std::span<const std::int64_t> batch(std::int64_t step, std::size_t size);

  [[nodiscard]] std::span<const std::int64_t> validation() const { return validation_; }

 private:
  std::vector<std::int64_t> resampled(std::span<const std::int64_t> rows, Random random) const;

  std::span<const double> weights_;
  Random random_;
  std::vector<std::int64_t> training_, validation_, epoch_rows_, batch_;
  std::int64_t epoch_ = -1;
};

}  // namespace unsmear
