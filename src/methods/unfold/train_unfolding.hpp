#pragma once

#include <span>

#include "unsmear/unfold/training_set.hpp"

namespace unsmear {

class EventReader;

/// All that a sampler is trained from. Its training fills in the open settings of `analysis`.
struct SamplerInput {
  Analysis& analysis;
  const Coordinates& coordinates;
  const TrainingSet& set;
  TrainingWeights weights;
  FitOptions options;
};

struct TrainedSampler {
  Sampler sampler;
  Fit fit;  ///< In an ensemble, this is the first flow's fit.
  Encoders encoders;
};

/// Fits physics coordinates, and the thresholds that the samples are to keep.
Coordinates fit_coordinates(const Analysis& analysis, const Dataset& sample);

/// The steps of a training that depend on the kind of sampler, in the order in which they are
/// taken. This class trains flows by their likelihood, and other kinds derive from it.
class SamplerTraining {
 public:
  virtual ~SamplerTraining() = default;

  virtual Coordinates coordinates(const Analysis& analysis, const Dataset& sample) {
    return fit_coordinates(analysis, sample);
  }
  /// Warns of what the samples cannot follow of the selection. `source` has read all events.
  virtual void check_selection(const Analysis& analysis, const Coordinates& coordinates,
                               const EventReader& source, const Monitor& monitor);
  /// Receives each batch of events that joins the `TrainingSet`.
  virtual void see(const Coordinates&, const Dataset& /*batch*/, std::uint64_t /*seed*/) {}
  /// Returns whether the sampler learns only a conditional density, which evened weights keep.
  [[nodiscard]] virtual bool may_even_weights(const Analysis&) const { return true; }
  [[nodiscard]] virtual TrainedSampler train(SamplerInput& input) const;
};

/// Fills in the open settings of `analysis` and trains its sampler. The model lacks its output
/// columns and provenance.
ModelParts train_unfolding(Analysis analysis, Coordinates coordinates, const TrainingSet& set,
                           FitOptions options, const SamplerTraining& training = {});

/// Fills in the settings of a flow behind these encoders, announces its training, and pretrains it
/// if the card asks.
FlowLayout prepare_flow(SamplerInput& input, const Encoders& encoders = {});

/// Tells the monitor what is about to be trained. Throws InputError for too many weights.
void announce_training(const SamplerInput& input, std::size_t weights);

/// These two are the defaults of `flow_network` and `flow_training`, adjusted for a flow over whole
/// events. Defined in sampler_defaults.cpp.
NetworkSpec sampler_network(const Analysis& analysis, const Coordinates& c, double events);
TrainingSpec sampler_training(const Analysis& analysis, const Coordinates& c, double events,
                              bool on_gpu);

/// Returns the profile that a model keeps of its training events, with a joint view that is fitted
/// to them. `conditions` has a row for each weight. Defined in training_profile.cpp.
RecoProfile training_profile(const Coordinates& coordinates, std::span<const float> conditions,
                             std::span<const double> weights);

}  // namespace unsmear
