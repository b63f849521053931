#pragma once

#include <optional>
#include <string>
#include <vector>

#include "unsmear/stats/check.hpp"
#include "unsmear/unfold/checks/assignment_sample.hpp"

namespace unsmear {

/// How often the best assignment is right in some events. All shares are weighted.
struct AssignmentAccuracy {
  std::size_t events = 0;
  double effective_events = 0;
  double probability = 0;  ///< The mean probability of the best assignment.
  double right = 0;        ///< The share in which it is the true one.
  Estimate excess;         ///< `right` less `probability`.
  Estimate complete;       ///< The share in which each particle has a jet of its own.
  std::optional<Estimate> right_of_complete;
};

/// A share that an exact posterior has alike among its samples and in the truth.
struct ComparedShare {
  double truth = 0, samples = 0;
  Estimate excess;  ///< `samples` less `truth`, with the error of the paired events.
};

struct AssignmentResult {
  static constexpr std::size_t probability_bins = 10;

  struct Multiplicity {
    std::size_t jets = 0;
    AssignmentAccuracy accuracy;
  };
  struct ProbabilityRange {
    double low = 0, high = 1;
    AssignmentAccuracy accuracy;
  };
  /// The excess of right assignments in a range of probabilities, as a share of all events.
  struct RangeExcess {
    double low = 0, high = 1;
    Estimate excess;
  };

  std::vector<std::string> particles;
  /// Events whose weights have no positive sum have no accuracy, here and in the two lists.
  std::optional<AssignmentAccuracy> overall;
  std::vector<Multiplicity> multiplicities;
  std::vector<ProbabilityRange> reliability;  ///< The bins.
  std::vector<RangeExcess> ranges;            ///< Every run of neighbouring bins.
  std::vector<ComparedShare> lost;            ///< For each particle, how often it has no jet.
  /// How often a sample has the assignment of the truth, and that of another sample.
  std::optional<ComparedShare> agreement;
};

AssignmentResult examine_assignments(const AssignmentSample& sample, WeightedRows rows);

}  // namespace unsmear
