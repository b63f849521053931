#include "unsmear/train/batches.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <utility>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/resample.hpp"

namespace unsmear {

Batches::Batches(std::span<const double> weights, std::span<const std::size_t> firsts,
                 double validation_fraction, std::uint64_t seed)
    : weights_(weights), random_(seed) {
  assert(std::ranges::all_of(weights, [](double weight) { return weight >= 0; }));
  assert(firsts.size() == weights.size());
  // Each row points to the next one of its event, and the last to the end.
  const std::size_t end = weights.size();
  std::vector<std::size_t> next(end, end), events;
  std::vector<bool> has_weight(end);
  for (std::size_t row = end; row-- > 0;) {
    if (firsts[row] != row) next[row] = std::exchange(next[firsts[row]], row);
    if (weights[row] > 0) has_weight[firsts[row]] = true;
  }
  for (std::size_t row = 0; row < end; ++row) {
    if (has_weight[row]) events.push_back(row);
  }
  if (events.size() < 2) {
    throw InputError("training needs at least two events with a weight above 0");
  }
  random_.shuffle(events);
  const auto held_out = std::clamp<std::size_t>(
      std::llround(validation_fraction * static_cast<double>(events.size())), 1, events.size() - 1);
  for (std::size_t i = 0; i < events.size(); ++i) {
    for (std::size_t row = events[i]; row != end; row = next[row]) {
      (i < held_out ? validation_ : training_).push_back(static_cast<std::int64_t>(row));
    }
  }
  validation_ = resampled(validation_, random_);
}

std::vector<std::int64_t> Batches::resampled(std::span<const std::int64_t> rows,
                                             Random random) const {
  std::vector<double> weights(rows.size());
  std::ranges::transform(rows, weights.begin(), [&](auto row) { return weights_[row]; });
  std::vector<std::int64_t> chosen(rows.size());
  std::ranges::transform(resample(weights, rows.size(), random.uniform()), chosen.begin(),
                         [&](auto i) { return rows[i]; });
  random.shuffle(chosen);
  return chosen;
}

std::span<const std::int64_t> Batches::batch(std::int64_t step, std::size_t size) {
  batch_.resize(size);
  for (std::size_t i = 0; i < size; ++i) {
    const std::size_t position = static_cast<std::size_t>(step) * size + i;
    const auto epoch = static_cast<std::int64_t>(position / training_.size());
    if (epoch != epoch_) {
      epoch_ = epoch;
      epoch_rows_ = resampled(training_, random_.keyed(epoch));
    }
    batch_[i] = epoch_rows_[position % training_.size()];
  }
  return batch_;
}

}  // namespace unsmear
