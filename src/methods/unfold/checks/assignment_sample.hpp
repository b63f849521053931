#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace unsmear {

/// The jets of a truth or of a sample, with an entry for each assigned particle.
struct MatchedJets {
  /// A number that tells the event's jets apart, or −1 for none. Particles that no detector tells
  /// apart are in their canonical order, so that assignments which count as one are equal.
  std::vector<int> jets;
  std::vector<bool> is_lost;  ///< Here each particle has its own label.
};

/// How the assignments of one test event compare with the true one.
struct AssignmentRecord {
  std::size_t jets = 0;       ///< The objects in the assigned collections.
  double probability = NAN;   ///< That of the best assignment. NaN marks an event without samples.
  bool is_right = false;      ///< The best assignment is the true one.
  bool is_complete = false;   ///< In the truth each particle has a jet of its own.
  double true_samples = 0;    ///< The share of the samples that has the true assignment.
  double equal_pairs = NAN;   ///< The share of the pairs of samples that agree, if there are any.
  std::vector<bool> is_lost;  ///< For each particle of the truth.
  std::vector<double> lost_samples;  ///< For each particle, the share of samples without its jet.

  /// `best` is like `MatchedJets::jets`. Needs a sample. Defined in assignment_checks.cpp.
  static AssignmentRecord of(std::size_t jets, const MatchedJets& truth,
                             std::span<const MatchedJets> samples, std::span<const int> best,
                             double probability);
};

struct AssignmentSample {
  std::vector<std::string> particles;    ///< Empty unless the model assigns jets.
  std::vector<AssignmentRecord> events;  ///< N records, if it does.
};

}  // namespace unsmear
