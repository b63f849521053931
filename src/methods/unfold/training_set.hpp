#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "unsmear/runtime/model_parts.hpp"
#include "unsmear/train/fit.hpp"
#include "unsmear/train/flow_rows.hpp"

namespace unsmear {

/// Paired events as the flow sees them, gathered batch by batch. With a jet assignment, each
/// event stands as the view that matches its truth.
struct TrainingSet : FlowRows {
  /// Makes room for `events`.
  TrainingSet(const Coordinates& coordinates, std::size_t events);

  /// Holds these events.
  TrainingSet(const Coordinates& coordinates, const Dataset& events, std::uint64_t seed);

  void add(const Coordinates& coordinates, const Dataset& more, std::uint64_t seed);

  /// Returns each event's point and conditions in one row, as a classifier takes them.
  [[nodiscard]] std::vector<float> side_by_side() const;
  [[nodiscard]] std::string fingerprint() const;

  std::vector<double> weights;
  /// Where truth events are repeated, their `first_copies`. `add` does not fill it.
  Indices first_copies;
  std::vector<std::uint64_t> multiplicities;
  std::vector<std::int64_t> numbers;  ///< As in a `Dataset`.
  Dataset events;                     ///< Only a reconstruction needs them whole.
  // These two are filled only with a jet assignment.
  std::vector<double> reco_rows;
  Indices assignments;
};

/// Weights that give the same p(truth | reco) as the events' own, and train it better.
struct TrainingWeights {
  /// The weights times the `evening_factors` of the given objects. They keep their signs.
  std::vector<double> evened;
  std::vector<double> positive;  ///< `evened`, through `positive_weights` if any is negative.
  /// The effective number of independent events. It counts the noise of negative weights, which
  /// `positive` only hides.
  double independent = 0;
};

/// Tells the monitor of what it changes. Without `may_even`, the factors are all 1.
TrainingWeights training_weights(const Analysis& analysis, const Coordinates& coordinates,
                                 const TrainingSet& set, const FitOptions& options,
                                 bool may_even = true);

/// Raises the weights of each multiplicity towards the sum of the commonest, by at most tenfold.
/// The factor depends on the reco event alone, so it cancels in p(truth | reco).
std::vector<double> balanced_weights(std::span<const std::uint64_t> multiplicities,
                                     std::span<const double> weights);

}  // namespace unsmear
