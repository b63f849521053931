#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "unsmear/dataset/bound_reader.hpp"

namespace unsmear {

/// Pairs reco events with truth events from other trees or files, by their identifiers. An
/// identifier that either level holds twice is an InputError.
class TruthIndex {
 public:
  /// Has both readers read the `join` columns.
  TruthIndex(std::span<const std::string> join, BoundReader& truth, BoundReader& reco);

  /// Takes in the next truth events, which are numbered in the order of arrival.
  void add(const Batch& truth);

  /// Returns the number of a reco event's truth, where it has one.
  std::optional<std::size_t> claim(const Batch& reco, std::size_t event);

 private:
  struct Entry {
    std::size_t row;
    bool claimed = false;
  };

  std::vector<std::string> truth_columns_, reco_columns_;
  std::map<std::vector<std::int64_t>, Entry> entries_;
};

}  // namespace unsmear
