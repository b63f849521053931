// The card's [network] and [training].

#include "unsmear/spec/card_keys.hpp"

namespace unsmear {
namespace {

bool has_random_halves(const NetworkSpec& network) {
  return network.split == Split::all_in_one || network.split == Split::real_nvp;
}

Takes<std::vector<std::size_t>> layer_widths() {
  return {"Up to 16 widths, each 1 to 2048", [](const Setting& value) {
            auto all = value.counts(1, 2048);
            if (all.size() > 16) value.refuse("at most 16 layers");
            return all;
          }};
}

NetworkSpec read_network(const Setting& table) {
  return network_keys().read(table, {}, [&](NetworkSpec& network) {
    if (network.method == NetworkMethod::inn) {
      if (!table.find("coordinates")) network.coordinates = CoordinateKind::cartesian;
      if (!network.split) network.split = Split::all_in_one;
    }
    if (has_random_halves(network) && !table.find("coupling")) network.coupling = Coupling::affine;
  });
}

/// Refuses what would otherwise be passed over in silence.
void check_combination(const Analysis& analysis) {
  using enum NetworkMethod;
  const auto& network = analysis.network;
  const auto method = formatted("network.method = \"{}\"", spelling(network.method));
  const bool cartesian = network.coordinates == CoordinateKind::cartesian;
  const auto task = analysis.task;
  const bool samples = analysis.draws_samples();
  const char* sampling = R"(task = "unfold", "fold" or "generate")";
  const char* in_cartesian = R"(network.coordinates = "cartesian")";

  require(samples || network.method == flow, method, sampling);
  require(network.ensemble == 1 || samples, "network.ensemble", sampling);
  require(network.ensemble == 1 || !network.bayesian.value_or(false), "network.ensemble",
          "flows without [mmd] or Bayesian weights");
  if (analysis.training.k_folds) {
    require(task == Task::unfold && network.method == flow, "training.k_folds",
            R"(task = "unfold" and network.method = "flow")");
    require(!analysis.data.event_number.empty(), "training.k_folds",
            R"(data.event_number, as in event_number = "event")");
  }
  require(analysis.data.event_number.empty() || analysis.training.k_folds, "data.event_number",
          "training.k_folds; to copy a column to the output, name it in data.keep");
  require(samples || !cartesian, in_cartesian, sampling);
  require(network.method == inn || network.noise != 0U, method, "network.noise above 0");
  const NetworkSpec usual;
  require(network.clamp == usual.clamp || network.coupling != Coupling::spline, "network.clamp",
          "an affine coupling");
  require(network.method != naive_gan || task != Task::generate, method,
          R"(events to start from; a generator takes "gan")");
  if (network.method == inn) {
    require(task == Task::unfold, method, R"(task = "unfold"; its model then folds too)");
    require(cartesian, method, in_cartesian);
    require(analysis.data.truth_files.empty(), method, "truth and reco in one tree");
    require(!network.conditioning || network.conditioning->empty(), "network.conditioning",
            "a conditional flow");
  }
  if (network.method != flow) {
    require(!network.bayesian.value_or(false), "network.bayesian",
            "a flow that is trained by its likelihood alone");
    require(analysis.training.dropout == 0, "training.dropout",
            "a flow that is trained by its likelihood alone");
  }
  if (network.method != flow || cartesian) {
    const auto& collections = analysis.collections;
    const char* default_flow = "a flow in physics coordinates";
    require(collections.order != ObjectOrder::classifier, R"(collections.order = "classifier")",
            default_flow);
    require(collections.encoding == ObjectEncoding::padded, R"(collections.encoding = "set")",
            default_flow);
    require(!collections.pretrain || network.method == flow, "collections.pretrain",
            "a conditional flow");
  }
}

}  // namespace

const KeyTable<NetworkSpec>& network_keys() {
  using Own = NetworkSpec;
  using enum NetworkMethod;
  constexpr auto no_generator = "a flow; a GAN or a VAE takes network.hidden";
  const auto has_blocks = [](const Own& own) { return own.method == flow || own.method == inn; };
  static const KeyTable<Own> table{
      "[network]",
      {
          Key("method", &Own::method, takes::choice<NetworkMethod>(),
              "The others are [baselines](baselines.md). Only a flow has a density, Bayesian "
              "weights, dropout, and the classifier and set encoder for [extra jets](jets.md)."),
          Key("coordinates", &Own::coordinates, takes::choice<CoordinateKind>(),
              "[Physics coordinates](method.md#coordinates), or momenta.")
              .by_default("`\"physics\"`; `\"cartesian\"` for an INN"),
          Key("whitening", &Own::whitening, takes::choice<WhiteningKind>(),
              "Of Cartesian coordinates. `\"none\"` only standardises each.")
              .needs("network.coordinates = \"cartesian\"",
                     [](const Own& own) { return own.coordinates == CoordinateKind::cartesian; }),
          Key("split", &Own::split, takes::choice<Split>(),
              "In a chain, a block moves one coordinate given the earlier ones. Otherwise it moves "
              "one half given the other; the last two kinds draw the halves at random.")
              .by_default("`\"chain\"`; `\"halves\"` where `blocks` is given or D > 32; "
                          "`\"all_in_one\"` for an INN")
              .needs(no_generator, has_blocks),
          Key("blocks", &Own::blocks, takes::count(1, 256), "The number of coupling blocks.")
              .by_default("2 D (3 D up to D = 4); 8 for halves; 16 for an INN")
              .needs(no_generator, has_blocks),
          Key("permutation", &Own::permutation, takes::choice<Permutation>(),
              "After a block with random halves: new halves, or with `\"soft\"` a fixed random "
              "rotation too.")
              .needs("network.split = \"all_in_one\" or \"real_nvp\"", has_random_halves),
          Key("coupling", &Own::coupling, takes::choice<Coupling>(),
              "How a block moves a coordinate. Splines alone can leave a few samples in a thousand "
              "far out in the tails.")
              .by_default("`\"affine_spline\"`; `\"affine\"` with random halves")
              .needs(no_generator, has_blocks),
          Key("clamp", &Own::clamp, takes::number(0.1, 10),
              "An affine coupling scales by exp(`clamp` tanh(a / `clamp`)).")
              .needs(no_generator, has_blocks),
          Key("spline", &Own::spline, takes::choice<SplineKind>(),
              "The form of a spline within each bin.")
              .needs(no_generator, has_blocks),
          Key("bins", &Own::bins, takes::count(2, max_spline_bins),
              "The number of bins in each spline.")
              .needs(no_generator, has_blocks),
          Key("hidden", &Own::hidden, layer_widths(),
              "The hidden layers in each block, or in both networks of a GAN or a VAE.")
              .by_default("`[w, w]`, twice as wide for halves; w ≈ ∛N, from 16 to 128, and [less "
                          "for small samples](method.md#training). `[128]` for an INN, and `[128, "
                          "128, 128]` for a GAN or a VAE."),
          Key("conditioning", &Own::conditioning, layer_widths(),
              "The layers of the conditioning network, or `[]` for none.")
              .by_default("`[2w, 2w, 3w/8]`")
              .needs(no_generator, has_blocks),
          Key("activation", &Own::activation, takes::choice<Activation>(),
              "Of the hidden layers. `\"leaky_relu\"` has the slope 0.01, and with `\"prelu\"` "
              "each unit learns its slope."),
          Key("noise", &Own::noise, takes::count(0, 256),
              "The normal numbers that a GAN or a VAE takes, or that pad an INN.")
              .by_default("10 for an INN; D + 2 for a GAN; D for a VAE")
              .needs("network.method = \"inn\", \"gan\" or \"vae\"",
                     [](const Own& own) { return own.method != flow && own.method != naive_gan; }),
          Key("bayesian", &Own::bayesian, takes::flag(),
              "Also learns the [training's uncertainty](method.md#bayesian-networks).")
              .by_default("`false`; `true` for a measurement"),
          Key("ensemble", &Own::ensemble, takes::count(1, 32),
              "Trains this many flows from different seeds, and samples their [even "
              "mixture](method.md#ensembles).")
              .needs("network.method = \"flow\"",
                     [](const Own& own) { return own.method == flow; }),
      }};
  return table;
}

const KeyTable<TrainingSpec>& training_keys() {
  using Own = TrainingSpec;
  static const KeyTable<Own> table{
      "[training]",
      {
          Key("optimiser", &Own::optimiser, takes::choice<OptimiserKind>(),
              "How a step follows from the gradient."),
          Key("momentum", &Own::momentum, takes::number(0, 0.999),
              "The memory of the mean gradient.")
              .by_default("0.9; 0.95 for SOAP")
              .needs("an optimiser that has one",
                     [](const Own& own) {
                       return own.optimiser != OptimiserKind::sgd &&
                              own.optimiser != OptimiserKind::rmsprop;
                     }),
          Key("batch_size", &Own::batch_size, takes::count(1, 1 << 20),
              "The events in a step. On large samples [a GPU doubles the "
              "default](gpu.md#training), and the rate.")
              .by_default(
                  "About 16 ∛N, from 64 to 2048, and [less for small samples](method.md#training)"),
          Key("steps", &Own::steps, takes::count(1, 1'000'000'000), "The length of the schedule.")
              .by_default("13 epochs, or 100 / D if that is more; four times that for other "
                          "optimisers; from 400 to 100,000"),
          Key("learning_rate", &Own::learning_rate, takes::number(1e-9, 10), "The schedule's peak.")
              .by_default(
                  "0.006; 0.003 for Adam, 0.2 for SGD, 0.03 with momentum, 0.001 for RMSProp"),
          Key("schedule", &Own::schedule, takes::choice<Schedule>(),
              "After a warm-up the rate falls linearly to 0. Or it falls by `decay`: `\"step\"` "
              "after each fifth of the steps, `\"exponential\"` smoothly as fast, `\"plateau\"` "
              "after three validations without improvement."),
          Key("decay", &Own::decay, takes::number(1e-3, 1),
              "The factor on the rate in those schedules."),
          Key("dropout", &Own::dropout, takes::number(0, 0.9),
              "The share of a flow's hidden units that each event goes without. It and PReLU train "
              "outside the fused kernels, several times slower."),
          Key("weight_decay", &Own::weight_decay, takes::number(0, 100), "Decoupled, as in AdamW.")
              .by_default("4000 / N, at most 0.5; less for SGD and momentum"),
          Key("gradient_clip", &Own::gradient_clip, takes::number(1e-6, 1e30),
              "The largest norm of a gradient."),
          Key("validation_fraction", &Own::validation_fraction, takes::number(1e-6, 0.5),
              "The share of the events that is held out.")
              .by_default("10,000 events, within 1% to 10%"),
          Key("patience", &Own::patience, takes::count(0, 1000),
              "Validations without improvement, of about 50, before stopping. 0 never stops early.")
              .by_default("6"),
          Key("k_folds", &Own::k_folds, takes::count(2, 20),
              "Trains this many networks, so that [each event has one that has not seen "
              "it](unfold.md#k-fold-models).")
              .by_default("One network for all events"),
          Key("seed", &Own::seed, Takes<std::size_t>{"0 to 2⁶³", takes::count(0, 1ULL << 63).read},
              "Keys the random numbers. `--seed` sets it too."),
      }};
  return table;
}

void read_networks(const Setting& card, Analysis& analysis) {
  if (const auto s = card.find("network")) analysis.network = read_network(*s);
  if (const auto s = card.find("training")) analysis.training = training_keys().read(*s);
  check_combination(analysis);
}

}  // namespace unsmear
