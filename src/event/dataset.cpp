#include "unsmear/event/dataset.hpp"

namespace unsmear {
namespace {

template <class T>
std::vector<T> entries_at(const std::vector<T>& all, std::span<const std::size_t> rows) {
  std::vector<T> own(all.empty() ? 0 : rows.size());
  for (std::size_t i = 0; i < own.size(); ++i) own[i] = all[rows[i]];
  return own;
}

}  // namespace

std::vector<double> EventTable::column(std::size_t place) const {
  std::vector<double> own(size());
  for (std::size_t row = 0; row < own.size(); ++row) own[row] = (*this)[row][place];
  return own;
}

EventTable EventTable::take(std::span<const std::size_t> rows) const {
  EventTable part{schema, {}, entries_at(keys, rows)};
  part.values.reserve(rows.size() * width());
  for (const auto row : rows) part.add((*this)[row]);
  return part;
}

void Dataset::add(const double* sampled_row, const double* given_row, double weight) {
  sampled().add(sampled_row);
  given().add(given_row);
  weights.push_back(weight);
}

Dataset Dataset::take(std::span<const std::size_t> events) const {
  return {truth.take(events),
          reco.take(events),
          entries_at(weights, events),
          sampled_level,
          {},
          parameters.take(events),
          entries_at(file_rows, events),
          entries_at(numbers, events)};
}

}  // namespace unsmear
