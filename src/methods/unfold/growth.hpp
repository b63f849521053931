#pragma once

#include <functional>
#include <string>

#include "unsmear/spec/analysis.hpp"
#include "unsmear/train/named_fits.hpp"

// A sample's size does not tell how hard its posterior is, but the first training's losses do.

namespace unsmear {

/// A flow with all its settings.
struct FlowPlan {
  NetworkSpec network;
  TrainingSpec training;
  FlowLayout layout;
};

struct GrowthLimits {
  /// A smaller sample's validation loss is too noisy to choose by, and its training is meant to be
  /// quick.
  double min_events = 50'000;
  /// The fall of the validation loss, for each coordinate, that is worth another training.
  double min_gain = 0.03;
  /// The largest product of a further training's weights, steps and batch size. It stands for the
  /// time, on which a repeatable training must not depend, and is about two minutes of one core.
  double max_work = 2.5e12;
};

struct GrownFlow {
  FlowPlan plan;
  Fit fit;
  bool is_synthetic = false;  ///< It has learned from `SyntheticEvents`.
};

using FlowTrainer = std::function<Fit(const FlowLayout&, const FitOptions&)>;

/// Trains a plan with `SyntheticEvents`.
using SyntheticTrainer = std::function<GrownFlow(const FlowPlan&)>;

/// Trains the `first` plan, and then up to two deeper and longer ones while the validation loss
/// gains. Returns the one with the lowest loss. They differ only in what `card` leaves open. Each
/// starts afresh, so a card with their settings gives the same flow in a single training.
///
/// Where those rounds end short of events, a last one has `synthesise` train, unless that is empty.
///
/// The trainings run in `fits`, the first of them as `name`.
GrownFlow train_while_gaining(const Analysis& card, const FlowPlan& first, NamedFits& fits,
                              const std::string& name, const FlowTrainer& train,
                              const GrowthLimits& limits = {},
                              const SyntheticTrainer& synthesise = {});

}  // namespace unsmear
