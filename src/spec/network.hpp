#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace unsmear {

/// `leaky_relu` has the slope `leak` below 0, and `prelu` one that each unit learns, from `leak`
/// on.
enum class Activation { none, relu, silu, leaky_relu, prelu, sigmoid, softplus };

inline constexpr float leak = 0.01F;

/// How a coupling block moves a coordinate. `affine_spline` is the first, then the second.
enum class Coupling { affine, spline, affine_spline };

enum class SplineKind { rational_quadratic, cubic };

/// Which coordinates a block moves, and which it sees.
enum class Split {
  halves,  ///< It moves one half and sees the other.
  chain,   ///< It moves one coordinate and sees those before it, as in p(a) p(b | a) p(c | a, b).
  all_in_one,  ///< It moves a random half, and then scales and shifts every coordinate.
  real_nvp,    ///< It moves a random half, and then the other.
};

/// What follows a block with a random half: a new choice of halves, or a random rotation too.
enum class Permutation { hard, soft };

/// What turns random numbers into samples. Only a flow has a density.
enum class NetworkMethod {
  flow,
  inn,        ///< One unconditional invertible map between the two sides, padded with noise.
  gan,        ///< Its generator takes noise, and its critic sees the conditions.
  naive_gan,  ///< Neither.
  vae,
};

enum class CoordinateKind { physics, cartesian };

enum class WhiteningKind { zca, pca, none };

/// The card's [network]. Empty settings are chosen from the size of the training sample.
struct NetworkSpec {
  std::optional<std::size_t> blocks;
  Coupling coupling = Coupling::affine_spline;
  std::size_t bins = 8;
  std::optional<std::vector<std::size_t>> hidden;        ///< Layer widths of each block's subnet.
  std::optional<std::vector<std::size_t>> conditioning;  ///< Layer widths; [] for no such network.
  Activation activation = Activation::silu;
  std::optional<Split> split;
  SplineKind spline = SplineKind::rational_quadratic;
  /// Whether to learn the weights' uncertainty too. By default only a measurement does.
  std::optional<bool> bayesian;
  NetworkMethod method = NetworkMethod::flow;
  CoordinateKind coordinates = CoordinateKind::physics;
  WhiteningKind whitening = WhiteningKind::zca;  ///< Of Cartesian coordinates.
  Permutation permutation = Permutation::hard;
  double clamp = 3;  ///< The bound on the logarithm of an affine coupling's scale.
  /// The random numbers that a GAN or a VAE takes, or that pad both sides of an INN.
  std::optional<std::size_t> noise;
};

enum class MmdKernel { breit_wigner, gaussian };

/// The card's [mmd]: a loss on the maximum mean discrepancy between true and sampled masses.
struct MmdSpec {
  std::vector<std::string> masses;  ///< Resonances.
  MmdKernel kernel = MmdKernel::breit_wigner;
  std::vector<double> widths{2, 8, 25, 67};  ///< [GeV]
  double weight = 1;
  bool conditional = false;  ///< Whether it compares events with like conditions only.
  double ridge = 0.01;       ///< What that adds to its kernel matrix, for each event of a batch.
};

enum class Optimiser { adam, soap, sgd, momentum, nesterov, rmsprop };

/// How the learning rate falls after its warm-up.
enum class Schedule {
  linear,       ///< To 0 at the last step.
  step,         ///< By `decay` after each fifth of the steps.
  exponential,  ///< Smoothly, by `decay` in each fifth.
  plateau,      ///< By `decay` whenever three validations in a row have brought no improvement.
};

/// The card's [training]. Empty settings are chosen from the size of the training sample.
struct TrainingSpec {
  Optimiser optimiser = Optimiser::soap;
  std::optional<std::size_t> steps;
  std::optional<std::size_t> batch_size;
  std::optional<double> learning_rate;  ///< The schedule's peak.
  std::optional<double> weight_decay;
  std::optional<double> validation_fraction;
  double gradient_clip = 1;  ///< Largest norm of a step's gradient.
  /// Validations without improvement, out of about 50 in all, before the schedule is cut short.
  /// With 0 all steps are taken. By default 6.
  std::optional<std::size_t> patience;
  std::uint64_t seed = 1;
  Schedule schedule = Schedule::linear;
  double decay = 0.4;
  double dropout = 0;              ///< The share of hidden units that each event goes without.
  std::optional<double> momentum;  ///< The memory of the mean gradient: 0.9, or 0.95 for SOAP.
};

}  // namespace unsmear
