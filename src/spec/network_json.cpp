#include "unsmear/spec/network_json.hpp"

#include "unsmear/spec/layout.hpp"

namespace unsmear {
namespace {

bool has_random_halves(const NetworkSpec& network) {
  return network.split == Split::all_in_one || network.split == Split::real_nvp;
}

NetworkSpec read_network(const Setting& table) {
  table.allow({"method", "coordinates", "whitening", "blocks", "split", "permutation", "coupling",
               "clamp", "spline", "bins", "hidden", "conditioning", "activation", "noise",
               "bayesian"});
  const auto widths = [](const Setting& setting) {
    auto all = setting.counts(1, 2048);
    if (all.size() > 16) setting.refuse("at most 16 layers");
    return all;
  };
  NetworkSpec network;
  if (const auto s = table.find("method")) network.method = s->choice<NetworkMethod>();
  if (network.method == NetworkMethod::inn) {
    network.coordinates = CoordinateKind::cartesian;
    network.split = Split::all_in_one;
  }
  if (const auto s = table.find("coordinates")) network.coordinates = s->choice<CoordinateKind>();
  if (const auto s = table.find("whitening")) network.whitening = s->choice<WhiteningKind>();
  if (const auto s = table.find("blocks")) network.blocks = s->count(1, 256);
  if (const auto s = table.find("split")) network.split = s->choice<Split>();
  if (has_random_halves(network)) network.coupling = Coupling::affine;
  if (const auto s = table.find("permutation")) network.permutation = s->choice<Permutation>();
  if (const auto s = table.find("coupling")) network.coupling = s->choice<Coupling>();
  if (const auto s = table.find("clamp")) network.clamp = s->number(0.1, 10);
  if (const auto s = table.find("bins")) network.bins = s->count(2, Transform::most_bins);
  if (const auto s = table.find("hidden")) network.hidden = widths(*s);
  if (const auto s = table.find("conditioning")) network.conditioning = widths(*s);
  if (const auto s = table.find("activation")) network.activation = s->choice<Activation>();
  if (const auto s = table.find("spline")) network.spline = s->choice<SplineKind>();
  if (const auto s = table.find("noise")) network.noise = s->count(0, 256);
  if (const auto s = table.find("bayesian")) network.bayesian = s->flag();
  return network;
}

TrainingSpec read_training(const Setting& table) {
  table.allow({"optimiser", "steps", "batch_size", "learning_rate", "momentum", "weight_decay",
               "validation_fraction", "gradient_clip", "patience", "seed", "schedule", "decay",
               "dropout"});
  TrainingSpec training;
  if (const auto s = table.find("optimiser")) training.optimiser = s->choice<Optimiser>();
  if (const auto s = table.find("steps")) training.steps = s->count(1, 1'000'000'000);
  if (const auto s = table.find("batch_size")) training.batch_size = s->count(1, 1 << 20);
  if (const auto s = table.find("learning_rate")) training.learning_rate = s->number(1e-9, 10);
  if (const auto s = table.find("momentum")) training.momentum = s->number(0, 0.999);
  if (const auto s = table.find("weight_decay")) training.weight_decay = s->number(0, 100);
  if (const auto s = table.find("validation_fraction")) {
    training.validation_fraction = s->number(1e-6, 0.5);
  }
  if (const auto s = table.find("gradient_clip")) training.gradient_clip = s->number(1e-6, 1e30);
  if (const auto s = table.find("patience")) training.patience = s->count(0, 1000);
  if (const auto s = table.find("seed")) training.seed = s->count(0, 1ULL << 63);
  if (const auto s = table.find("schedule")) training.schedule = s->choice<Schedule>();
  if (const auto s = table.find("decay")) training.decay = s->number(1e-3, 1);
  if (const auto s = table.find("dropout")) training.dropout = s->number(0, 0.9);
  return training;
}

MmdSpec read_mmd(const Setting& table, const std::vector<ResonanceSpec>& resonances) {
  table.allow({"masses", "kernel", "widths", "lambda", "conditional", "ridge"});
  MmdSpec mmd{.masses = table["masses"].texts()};
  if (mmd.masses.empty()) table["masses"].refuse("at least one resonance");
  for (const auto& name : mmd.masses) {
    if (std::ranges::count(resonances, name, &ResonanceSpec::name) == 0) {
      throw InputError("mmd.masses names '{:.80}', which is not in [resonances]", name);
    }
  }
  if (const auto s = table.find("kernel")) mmd.kernel = s->choice<MmdKernel>();
  if (const auto s = table.find("widths")) {
    mmd.widths.clear();
    for (const auto& width : s->list()) mmd.widths.push_back(width.number(1e-3, 1e5));
    if (mmd.widths.empty() || mmd.widths.size() > 16) s->refuse("1 to 16 widths");
  }
  if (const auto s = table.find("lambda")) mmd.weight = s->number(0, 1e9);
  if (const auto s = table.find("conditional")) mmd.conditional = s->flag();
  if (const auto s = table.find("ridge")) mmd.ridge = s->number(1e-5, 1e3);
  return mmd;
}

void require(bool holds, std::string_view setting, std::string_view need) {
  if (!holds) throw InputError("{} needs {}", setting, need);
}

/// Refuses what would otherwise be passed over in silence.
void check_combination(const Setting& card, const Analysis& analysis) {
  using enum NetworkMethod;
  const auto& network = analysis.network;
  const auto method = formatted("network.method = \"{}\"", spelling(network.method));
  const bool cartesian = network.coordinates == CoordinateKind::cartesian;
  const bool has_mmd = !analysis.mmd.masses.empty();
  const auto has = [&](const char* key) {
    return card.find("network") && card["network"].find(key);
  };
  const auto task = analysis.task;
  const bool samples = task == Task::unfold || task == Task::fold || task == Task::generate;
  const char* sampling = R"(task = "unfold", "fold" or "generate")";
  const char* in_cartesian = R"(network.coordinates = "cartesian")";

  require(samples || network.method == flow, method, sampling);
  require(samples || !cartesian, in_cartesian, sampling);
  require(cartesian || !has("whitening"), "network.whitening", in_cartesian);
  require(cartesian || !has_mmd, "[mmd]",
          formatted("{}; physics coordinates hold each mass already", in_cartesian));
  require(has_random_halves(network) || !has("permutation"), "network.permutation",
          R"(network.split = "all_in_one" or "real_nvp")");
  require(network.method == inn || network.method == gan || network.method == vae || !has("noise"),
          "network.noise", R"(network.method = "inn", "gan" or "vae")");
  require(network.method == inn || network.noise != 0U, method, "network.noise above 0");
  const NetworkSpec usual;
  require(network.clamp == usual.clamp || network.coupling != Coupling::spline, "network.clamp",
          "an affine coupling");
  require(analysis.mmd.ridge == MmdSpec().ridge || analysis.mmd.conditional, "mmd.ridge",
          "mmd.conditional = true");
  const auto optimiser = analysis.training.optimiser;
  require(!analysis.training.momentum ||
              (optimiser != Optimiser::sgd && optimiser != Optimiser::rmsprop),
          "training.momentum", "an optimiser that has one");
  require(!has_mmd || network.method != vae, "[mmd]", "a flow, an INN or a GAN");
  require(!analysis.mmd.conditional || task != Task::generate, "mmd.conditional",
          "something to condition on, which a generator lacks");
  require(network.method != naive_gan || task != Task::generate, method,
          R"(events to start from; a generator takes "gan")");
  if (network.method == inn) {
    require(task == Task::unfold, method, R"(task = "unfold"; its model then folds too)");
    require(cartesian, method, in_cartesian);
    require(analysis.data.truth_files.empty(), method, "truth and reco in one tree");
    require(!network.conditioning || network.conditioning->empty(), "network.conditioning",
            "a conditional flow");
  } else if (network.method != flow) {
    for (const char* key :
         {"blocks", "split", "conditioning", "coupling", "clamp", "spline", "bins"}) {
      require(!has(key), formatted("network.{}", key),
              "a flow; a GAN or a VAE takes network.hidden");
    }
  }
  if (network.method != flow || has_mmd) {
    require(!network.bayesian.value_or(false), "network.bayesian",
            "a flow that is trained by its likelihood alone");
    require(analysis.training.dropout == 0, "training.dropout",
            "a flow that is trained by its likelihood alone");
  }
  if (network.method != flow || cartesian) {
    const auto& collections = analysis.collections;
    const char* default_flow = "a flow in physics coordinates";
    require(collections.order != MemberOrder::classifier, R"(collections.order = "classifier")",
            default_flow);
    require(collections.encoding == MemberEncoding::padded, R"(collections.encoding = "set")",
            default_flow);
    require(!collections.pretrain || network.method == flow, "collections.pretrain",
            "a conditional flow");
  }
}

}  // namespace

void read_networks(const Setting& card, Analysis& analysis) {
  if (const auto s = card.find("network")) analysis.network = read_network(*s);
  if (const auto s = card.find("training")) analysis.training = read_training(*s);
  if (const auto s = card.find("mmd")) analysis.mmd = read_mmd(*s, analysis.resonances);
  check_combination(card, analysis);
}

void write_networks(const Analysis& analysis, Json& card) {
  const auto& own = analysis.network;
  Json& network = card["network"] = {{"method", spelling(own.method)},
                                     {"coordinates", spelling(own.coordinates)},
                                     {"activation", spelling(own.activation)}};
  if (own.coordinates == CoordinateKind::cartesian) network["whitening"] = spelling(own.whitening);
  if (own.method == NetworkMethod::flow || own.method == NetworkMethod::inn) {
    network.update({{"coupling", spelling(own.coupling)},
                    {"clamp", own.clamp},
                    {"bins", own.bins},
                    {"spline", spelling(own.spline)}});
  }
  if (own.split) network["split"] = spelling(*own.split);
  if (has_random_halves(own)) network["permutation"] = spelling(own.permutation);
  put(network, "blocks", own.blocks);
  put(network, "hidden", own.hidden);
  put(network, "conditioning", own.conditioning);
  put(network, "noise", own.noise);
  put(network, "bayesian", own.bayesian);

  Json& training = card["training"] = {{"optimiser", spelling(analysis.training.optimiser)},
                                       {"schedule", spelling(analysis.training.schedule)},
                                       {"decay", analysis.training.decay},
                                       {"dropout", analysis.training.dropout},
                                       {"gradient_clip", analysis.training.gradient_clip},
                                       {"seed", analysis.training.seed}};
  put(training, "patience", analysis.training.patience);
  put(training, "steps", analysis.training.steps);
  put(training, "batch_size", analysis.training.batch_size);
  put(training, "learning_rate", analysis.training.learning_rate);
  put(training, "momentum", analysis.training.momentum);
  put(training, "weight_decay", analysis.training.weight_decay);
  put(training, "validation_fraction", analysis.training.validation_fraction);

  if (const auto& mmd = analysis.mmd; !mmd.masses.empty()) {
    card["mmd"] = {{"masses", mmd.masses}, {"kernel", spelling(mmd.kernel)}, {"widths", mmd.widths},
                   {"lambda", mmd.weight}, {"conditional", mmd.conditional}, {"ridge", mmd.ridge}};
  }
}

}  // namespace unsmear
