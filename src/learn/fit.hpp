#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "unsmear/base/loss_curve.hpp"
#include "unsmear/base/monitor.hpp"
#include "unsmear/runtime/tensor_file.hpp"
#include "unsmear/spec/layout.hpp"

// Training on arrays in memory, with one row for each event. No LibTorch type appears here.

namespace unsmear {

struct FitOptions {
  TrainingSpec training;  ///< With all its settings.
  std::string device = "cpu";
  std::string stage = "training";  ///< Its name in progress reports.
  /// Runs of this many rows belong to one event, and are not parted by the validation split.
  std::size_t rows_per_event = 1;
  Monitor monitor;
  /// Receives the trainer's whole state from time to time, and when the training is interrupted.
  std::function<void(const TensorFile&)> save_checkpoint;
  /// Such a state. The training then ends exactly as if it had not been interrupted.
  std::optional<TensorFile> resume;
};

struct Fit {
  enum class Stop { schedule_ended, no_improvement, diverged };

  std::vector<float> parameters;  ///< Those with the lowest validation loss.
  LossCurve losses;
  std::int64_t best_step = 0;
  Stop stop = Stop::schedule_ended;
};

/// Maximum likelihood for p(points | conditions). No weight may be negative.
Fit fit_flow(const FlowLayout& layout, std::span<const float> points,
             std::span<const float> conditions, std::span<const double> weights,
             const FitOptions& options);

/// Cross entropy for labels of 0 and 1. The network's one output is the logit of label 1.
Fit fit_classifier(const MlpLayout& layout, std::span<const float> inputs,
                   std::span<const float> labels, std::span<const double> weights,
                   const FitOptions& options);

/// Throws InputError unless this build and this machine have the device.
void check_device(const std::string& device);

/// Sets the number of threads of LibTorch and of all other OpenMP loops; 0 means all cores.
void use_threads(int threads);

}  // namespace unsmear
