#pragma once

#include <span>
#include <string>
#include <vector>

#include "unsmear/measure/measurement_model.hpp"
#include "unsmear/measure/simulated_events.hpp"
#include "unsmear/nn/networks.hpp"
#include "unsmear/spec/analysis.hpp"
#include "unsmear/train/named_fits.hpp"

namespace unsmear {

/// One of a model's networks, and how hard to train it.
struct Stage {
  std::string name;
  double events = 0;  ///< The effective number of independent rows.
  double epochs = 0;  ///< Ignored if the card sets the steps.
  /// A draft only prepares a later stage, and has no Bayesian spread.
  bool is_draft = false;
  /// For rows that a network has generated: the events from which it has learned.
  std::optional<double> real_events;
  bool has_sharp_edges = false;  ///< A flow then gets twice the spline bins.
};

/// Trains a measurement's networks one after the other, each at a size that suits its events.
class Stages {
 public:
  Stages(const Analysis& analysis, FitOptions options)
      : analysis_(analysis), fits_(std::move(options)) {}

  Flow flow(const Stage& stage, std::span<const float> points, std::span<const float> conditions,
            std::span<const double> weights);
  Mlp classifier(const Stage& stage, std::span<const float> inputs, std::span<const float> labels,
                 std::span<const double> weights);
  Mlp choice(const Stage& stage, const Candidates& candidates, std::span<const double> weights);
  /// Learns the `truths`, which are assignments of the `events`' reco objects.
  AssignmentNetwork assignment(const DecayChains& chains, const Dataset& events,
                               std::span<const Assignment> truths);

  [[nodiscard]] const Monitor& monitor() const { return fits_.options().monitor; }
  [[nodiscard]] Random random(std::uint64_t purpose) const {
    return Random(analysis_.training.seed).keyed(purpose);
  }
  /// Returns the records of all stages but the drafts.
  [[nodiscard]] const std::vector<TrainingRecord>& records() const { return records_; }

 private:
  template <class Network, class Layout, class Train>
  Network run(const Stage& stage, const Layout& layout, const TrainingSpec& training,
              const Train& train);

  const Analysis& analysis_;
  NamedFits fits_;
  std::vector<TrainingRecord> records_;
};

/// Trains all networks of a measurement. It needs no matrix element. `background` holds selected
/// events in the signal's reco schema. The model lacks its provenance.
MeasurementModel train_measurement(MeasurementAnalysis analysis, Dataset events,
                                   const Dataset& background, FitOptions options);

/// Maximises the likelihood by expectation-maximisation, with each object's source as the hidden
/// variable. It starts from equal shares and the marginals alone, and then refines with networks.
Transfer train_transfer(const Topology& topology, std::span<const EventPair> pairs,
                        std::span<const double> weights, Stages& stages);

/// Learns the `chosen` assignments of the `reco` events.
LearnedAssignment train_ranking(const Assignments& assignments, std::span<const RecoEvent> reco,
                                std::span<const Indices> chosen, std::span<const double> weights,
                                Stages& stages);

/// Trains the flows that draw the integration points. `partons` has all the events, and `reco` the
/// selected ones.
///
/// The best proposal is the integrand itself, which is the posterior of the learned transfer and
/// not that of the simulation. So besides the simulated pairs, the unfolding flow learns from
/// several times as many that the acceptance and the transfer generate from the parton events.
Proposal train_proposal(const Assignments& assignments, const Topology& topology,
                        const Dataset& events, std::span<const PartonEvent> partons,
                        std::vector<RecoEvent> reco, const Acceptance& acceptance,
                        const Transfer& transfer, Stages& stages);

}  // namespace unsmear
