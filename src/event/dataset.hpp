#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "unsmear/event/schema.hpp"

namespace unsmear {

/// The objects of many events at one level, as rows.
struct EventTable {
  EventSchema schema;  ///< Empty for a level that the events lack, or that was not read.
  std::vector<double> values;
  /// For each row, the key of its random numbers, where those must follow an event between samples.
  std::vector<std::uint64_t> keys;

  bool operator==(const EventTable&) const = default;

  [[nodiscard]] std::size_t width() const { return schema.width(); }
  [[nodiscard]] std::size_t size() const { return values.empty() ? 0 : values.size() / width(); }
  const double* operator[](std::size_t row) const { return values.data() + row * width(); }
  double* operator[](std::size_t row) { return values.data() + row * width(); }
  [[nodiscard]] std::span<const double> rows(std::size_t first, std::size_t count = 1) const {
    return {(*this)[first], count * width()};
  }
  /// Returns the number at one place of each row.
  [[nodiscard]] std::vector<double> column(std::size_t place) const;

  void add(const double* row) { values.insert(values.end(), row, row + width()); }
  /// Returns these rows, in this order.
  [[nodiscard]] EventTable take(std::span<const std::size_t> rows) const;
};

/// Events as every method holds them. The two tables match row by row, unless there is a
/// `truth_of`. Data has no truth, a generator's events have no reco objects, and a tagger's truth
/// is its label.
struct Dataset {
  static constexpr std::size_t no_truth = ~std::size_t{0};

  EventTable truth, reco;
  std::vector<double> weights;         ///< One for each event. They may be negative.
  Level sampled_level = Level::truth;  ///< The level that the card of these events samples.
  /// Where `truth` also holds the events that fail the selection: each reco event's row in it, or
  /// `no_truth` for a fake. The weights are then those of the truth.
  Indices truth_of;
  EventTable parameters;  ///< Those at which each truth event was simulated, where they vary.
  std::vector<std::int64_t> file_rows;  ///< Each reco event's row in the files, if needed.
  std::vector<std::int64_t> numbers;    ///< Each event's `data.event_number`, if the card has one.

  bool operator==(const Dataset&) const = default;

  [[nodiscard]] std::size_t size() const { return weights.size(); }

  [[nodiscard]] const EventTable& at(Level level) const {
    return level == Level::truth ? truth : reco;
  }
  [[nodiscard]] EventTable& at(Level level) { return level == Level::truth ? truth : reco; }
  [[nodiscard]] const EventTable& sampled() const { return at(sampled_level); }
  [[nodiscard]] EventTable& sampled() { return at(sampled_level); }
  [[nodiscard]] const EventTable& given() const { return at(other(sampled_level)); }
  [[nodiscard]] EventTable& given() { return at(other(sampled_level)); }

  /// Returns a dataset of the same schemas, without events.
  [[nodiscard]] Dataset blank() const { return {{truth.schema}, {reco.schema}, {}, sampled_level}; }

  // These two are for tables that match row by row.
  void add(const double* sampled_row, const double* given_row, double weight);
  [[nodiscard]] Dataset take(std::span<const std::size_t> events) const;
};

}  // namespace unsmear
