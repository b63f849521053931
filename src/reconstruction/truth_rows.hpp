#pragma once

#include "unsmear/reconstruction/event_features.hpp"
#include "unsmear/reconstruction/recoil.hpp"
#include "unsmear/reconstruction/step_features.hpp"

namespace unsmear {

/// A sampled row as a reconstruction builds it: after any recoil, and in canonical order.
struct MatchedTruth {
  MatchedEvent event;
  RecoilNumbers recoil{};
};

MatchedTruth match_moved(const DecayChains& chains, const RecoObjects& reco, const double* truth,
                         const Recoil& recoil);
/// `random` draws the recoil, if there is one. Without it the best one is taken.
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

  /// Builds a sampled row again step by step, as it was `matched`.
  void add(const DecayChains& chains, const BuildPlans& plans, const RecoObjects& reco,
           const double* truth, MatchedTruth matched);
  /// Matches it first. `random` draws its recoil, if there is one.
  void add(const DecayChains& chains, const BuildPlans& plans, const RecoObjects& reco,
           const double* truth, Random random) {
    add(chains, plans, reco, truth, match_truth(chains, reco, truth, &random));
  }
  /// Adds the events of another.
  void append(const TruthRows& other);

  std::vector<Assignment> assignments;
  /// Each event's log |d volume / d coordinates|.
  std::vector<double> log_volumes;
  std::vector<Steps> steps;
  Labels labels;
  std::vector<float> event_features;
};

}  // namespace unsmear
