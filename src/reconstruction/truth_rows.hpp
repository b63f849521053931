#pragma once

#include "unsmear/reconstruction/event_features.hpp"
#include "unsmear/reconstruction/recoil.hpp"
#include "unsmear/reconstruction/step_features.hpp"

namespace unsmear {

/// A sampled row as a reconstruction builds it: after any recoil, and in canonical order.
struct MatchedTruth {
  MatchedEvent event;
  RecoilNumbers recoil{};
  double log_density = 0;  ///< That of the recoil's draw.
};

/// `random` draws the recoil. Without it the best one is taken.
MatchedTruth match_truth(const DecayChains& chains, const RecoObjects& reco, const double* truth,
                         Random* random = nullptr);

/// Known truth events, as the networks of a reconstruction see them. A training fits the networks
/// to these rows, and a density is the sum of what the networks say of them.
struct TruthRows {
  /// The steps of one kind.
  struct Steps {
    std::vector<float> features;
    std::vector<double> coordinates;
    std::vector<Origin> origins;
    Indices events;
  };
  /// The choices of labels.
  struct Labels {
    std::vector<float> features;  ///< A row for each option.
    std::vector<float> shares;    ///< 1 for the true options, and else 0.
    Indices offsets{0};           ///< Where each choice's options start, and the last one's end.
    Indices events;
  };

  explicit TruthRows(const BuildPlans& plans) : steps(plans.kinds().size()) {}

  /// Matches a sampled row, and builds it again step by step. `random` draws its recoil, if any.
  /// With more than one of those `draws`, each is a wide one and counts as an event.
  void add(const DecayChains& chains, const BuildPlans& plans, const RecoObjects& reco,
           const double* truth, Random random, std::size_t draws = 1);
  /// Adds the events of another.
  void append(const TruthRows& other);

  std::vector<Assignment> assignments;
  /// Each event's log |d volume / d coordinates|, plus the log density of its recoil's draw.
  std::vector<double> log_volumes;
  std::vector<Steps> steps;
  Labels labels;
  std::vector<float> event_features;

 private:
  void rebuild(const DecayChains& chains, const BuildPlans& plans, const RecoObjects& reco,
               const double* truth, MatchedTruth matched);
};

}  // namespace unsmear
