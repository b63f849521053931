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
#include "unsmear/base/tensor_file.hpp"
#include "unsmear/nn/encoders/encoder.hpp"
#include "unsmear/nn/flow_layout.hpp"
#include "unsmear/nn/weight_spread.hpp"

// Training on arrays in memory, with one row for each event. No LibTorch type appears here.

namespace unsmear {

struct FitOptions {
  TrainingSpec training;  ///< No setting may be left open.
  std::string device = "cpu";
  std::string stage = "training";  ///< The fit's name in progress reports.
  /// Runs of this many rows belong to one event, and are not parted by the validation split.
  std::size_t rows_per_event = 1;
  /// If an event's rows may lie anywhere, each row's `first_copies` replace `rows_per_event`.
  std::span<const std::size_t> first_copies;
  Monitor monitor;
  /// Receives the trainer's whole state from time to time, and when the training is interrupted.
  std::function<void(const TensorFile&)> save_checkpoint;
  /// A saved state to resume from. The training then ends exactly as if it had not been
  /// interrupted.
  std::optional<TensorFile> resume;
  /// Parameters to go on from. Where it ends, the others start as they do by default.
  std::vector<float> start;
  /// Whether the last layers get Gaussian weights, which maximise the ELBO.
  bool bayesian = false;
  /// The number of events in the ELBO, validation set included. By default it is (Σ w)² / Σ w².
  /// Where the weights are shares of unweighted events, give Σ w.
  std::optional<double> events;
  /// Makes the CPU take a GPU's path of few, large tensor operations, so that it can be tested.
  bool as_on_a_gpu = false;

  [[nodiscard]] bool is_batched() const { return as_on_a_gpu || device != "cpu"; }
};

/// Returns the options for a short training that precedes the main one, and is repeated when that
/// is resumed.
FitOptions without_checkpoints(FitOptions options);

struct Fit {
  enum class Stop { schedule_ended, no_improvement, diverged };

  /// The parameters with the lowest validation loss, which for a Bayesian network are means.
  std::vector<float> parameters;
  WeightSpread spread;  ///< Empty unless the network is Bayesian.
  LossCurve losses;
  std::int64_t best_step = 0;
  Stop stop = Stop::schedule_ended;
};

/// Maximises the likelihood of p(points | conditions). No weight may be negative. With `encoders`,
/// the conditions are as `encode_conditions` takes them, and the encoders' parameters follow the
/// flow's.
Fit fit_flow(const FlowLayout& layout, std::span<const float> points,
             std::span<const float> conditions, std::span<const double> weights,
             const FitOptions& options, const Encoders& encoders = {});

/// Fits by least squares, with a row of `targets` for each of the inputs.
Fit fit_regression(const MlpLayout& layout, std::span<const float> inputs,
                   std::span<const float> targets, std::span<const double> weights,
                   const FitOptions& options);

/// Minimises the cross entropy for labels of 0 and 1. The network's one output is the logit of
/// label 1.
Fit fit_classifier(const MlpLayout& layout, std::span<const float> inputs,
                   std::span<const float> labels, std::span<const double> weights,
                   const FitOptions& options);

/// Sets of options, one of which is taken in each.
struct Candidates {
  std::span<const float> inputs;  ///< A row for each option.
  std::span<const float> shares;  ///< How surely each option was taken. They sum to 1 in a set.
  /// Set i holds the options offsets[i] to offsets[i + 1].
  std::span<const std::size_t> offsets;
};

/// Minimises the cross entropy of the softmax, over each set, of the network's one output.
/// `weights` has one entry for each set.
Fit fit_choice(const MlpLayout& layout, const Candidates& candidates,
               std::span<const double> weights, const FitOptions& options);

/// Returns the sum of some rows' losses, and adds its gradient to `gradient` unless that is null.
using RowsLoss = std::function<double(const float* parameters, std::span<const std::int64_t> rows,
                                      float* gradient)>;

/// Minimises the mean of a loss that runs on the CPU's kernels, whatever the options' device. Each
/// thread makes one. The parameters start with those of `head`, the network that gives the output.
Fit fit_on_kernels(const std::function<RowsLoss()>& make_loss, const ParameterBlocks& blocks,
                   const MlpLayout& head, std::span<const double> weights, FitOptions options);

/// Returns the rows that a training with these options holds out, each as often as its weight says.
std::vector<std::int64_t> validation_rows(std::span<const double> weights,
                                          const FitOptions& options);

/// Sets the number of threads of LibTorch and of all other OpenMP loops; 0 means `default_threads`.
void use_threads(int threads);

/// Finishes a `fit_flow` with these arguments whose best step came while the learning rate was
/// still high. Such parameters hold the noise of their last batches, and were chosen for sharing
/// that of the validation set, which biases all posteriors alike. A short training whose rate falls
/// to zero removes both. Its end is kept unless it is clearly worse on the validation set.
void cool_down_flow(Fit& fit, const FlowLayout& layout, std::span<const float> points,
                    std::span<const float> conditions, std::span<const double> weights,
                    FitOptions options, const Encoders& encoders);

}  // namespace unsmear
