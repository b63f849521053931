#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// The card's tables for networks and their training. docs/card.md describes each key. Beside each
// enumeration, `spelled` returns the card's words for its values, in their order.

namespace unsmear {

/// The nonlinearity of a layer. `leaky_relu` has the slope `leak` below 0, and `prelu` one that
/// each unit learns.
enum class Activation { none, relu, silu, leaky_relu, prelu, sigmoid, softplus };
constexpr const char* spelled(Activation) {
  return "none relu silu leaky_relu prelu sigmoid softplus";
}

/// A leaky ReLU's slope below 0, at which a PReLU's starts.
inline constexpr float leak = 0.01F;

/// How a coupling block moves a coordinate. `affine_spline` is the first, then the second.
enum class Coupling { affine, spline, affine_spline };
constexpr const char* spelled(Coupling) { return "affine spline affine_spline"; }

/// The form of a spline within each bin.
enum class SplineKind { rational_quadratic, cubic };
constexpr const char* spelled(SplineKind) { return "rational_quadratic cubic"; }

/// The limit on `NetworkSpec::bins`.
inline constexpr std::size_t max_spline_bins = 32;

/// Which coordinates a block moves, and which it sees.
enum class Split {
  halves,  ///< It moves one half and sees the other.
  chain,   ///< It moves one coordinate and sees those before it, as in p(a) p(b | a) p(c | a, b).
  all_in_one,  ///< It moves a random half, and then scales and shifts every coordinate.
  real_nvp,    ///< It moves a random half, and then the other.
};
constexpr const char* spelled(Split) { return "halves chain all_in_one real_nvp"; }

/// What follows a block with a random half: a new choice of halves, or a random rotation too.
enum class Permutation { hard, soft };
constexpr const char* spelled(Permutation) { return "hard soft"; }

/// What turns random numbers into samples. Only a flow has a density.
enum class NetworkMethod {
  flow,       ///< A conditional normalising flow.
  inn,        ///< One unconditional invertible map between the two levels, padded with noise.
  gan,        ///< Its generator takes noise, and its critic sees the conditions.
  naive_gan,  ///< Its generator takes no noise, and its critic no conditions.
  vae,        ///< A conditional variational autoencoder.
};
constexpr const char* spelled(NetworkMethod) { return "flow inn gan naive_gan vae"; }

/// What a network samples: masses, angles and pT that follow the decay chains, or momenta.
enum class CoordinateKind { physics, cartesian };
constexpr const char* spelled(CoordinateKind) { return "physics cartesian"; }

/// How Cartesian coordinates are decorrelated. `none` only standardises each.
enum class WhiteningKind { zca, pca, none };
constexpr const char* spelled(WhiteningKind) { return "zca pca none"; }

/// The card's [network]. Empty settings are chosen from the size of the training sample.
struct NetworkSpec {
  std::optional<std::size_t> blocks;                     ///< The number of coupling blocks.
  Coupling coupling = Coupling::affine_spline;           ///< How a block moves a coordinate.
  std::size_t bins = 8;                                  ///< The number of bins in each spline.
  std::optional<std::vector<std::size_t>> hidden;        ///< Layer widths of each block's subnet.
  std::optional<std::vector<std::size_t>> conditioning;  ///< Layer widths; [] for no such network.
  Activation activation = Activation::silu;              ///< That of the hidden layers.
  std::optional<Split> split;                            ///< Which coordinates each block moves.
  SplineKind spline = SplineKind::rational_quadratic;    ///< The form of the splines.
  /// Whether to learn the weights' uncertainty too. By default only a measurement does.
  std::optional<bool> bayesian;
  std::size_t ensemble = 1;  ///< The number of flows, of which the model is the even mixture.
  NetworkMethod method = NetworkMethod::flow;            ///< The kind of network.
  CoordinateKind coordinates = CoordinateKind::physics;  ///< What the network samples.
  WhiteningKind whitening = WhiteningKind::zca;          ///< It applies to Cartesian coordinates.
  Permutation permutation = Permutation::hard;           ///< It applies to random halves.
  double clamp = 3;  ///< The bound on the logarithm of an affine coupling's scale.
  /// The random numbers that a GAN or a VAE takes, or that pad both levels of an INN.
  std::optional<std::size_t> noise;
};

/// How a step of the training follows from the gradient.
enum class OptimiserKind { adam, soap, sgd, momentum, nesterov, rmsprop };
constexpr const char* spelled(OptimiserKind) { return "adam soap sgd momentum nesterov rmsprop"; }

/// How the learning rate falls after its warm-up.
enum class Schedule {
  linear,       ///< To 0 at the last step.
  step,         ///< By `decay` after each fifth of the steps.
  exponential,  ///< Smoothly, by `decay` in each fifth.
  plateau,      ///< By `decay` whenever three validations in a row have brought no improvement.
};
constexpr const char* spelled(Schedule) { return "linear step exponential plateau"; }

/// The card's [training]. Empty settings are chosen from the size of the training sample.
struct TrainingSpec {
  OptimiserKind optimiser = OptimiserKind::soap;  ///< How a step follows from the gradient.
  std::optional<std::size_t> steps;               ///< The length of the schedule.
  std::optional<std::size_t> batch_size;          ///< The number of events in a step.
  std::optional<double> learning_rate;            ///< The schedule's peak.
  std::optional<double> weight_decay;             ///< It is decoupled, as in AdamW.
  std::optional<double> validation_fraction;      ///< The share of the events that is held out.
  double gradient_clip = 1;                       ///< The largest norm of a step's gradient.
  /// Validations without improvement, out of about 50 in all, before the schedule is cut short.
  /// With 0 all steps are taken. By default 6.
  std::optional<std::size_t> patience;
  std::uint64_t seed = 1;                ///< Keys the training's random numbers.
  Schedule schedule = Schedule::linear;  ///< How the learning rate falls.
  double decay = 0.4;                    ///< The factor on the rate in such a schedule.
  double dropout = 0;              ///< The share of hidden units that each event goes without.
  std::optional<double> momentum;  ///< The memory of the mean gradient: 0.9, or 0.95 for SOAP.
  /// Trains so many networks. Network i leaves out the events whose number is i modulo that.
  std::optional<std::size_t> k_folds;
};

}  // namespace unsmear
