#include <algorithm>

#include "unsmear/base/input_file.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/monitor.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/baselines/card/mmd.hpp"
#include "unsmear/common/given_model.hpp"
#include "unsmear/common/on_device.hpp"
#include "unsmear/common/training.hpp"
#include "unsmear/config/card.hpp"
#include "unsmear/config/unread_settings.hpp"
#include "unsmear/dataset/fingerprints.hpp"
#include "unsmear/dataset/setup.hpp"
#include "unsmear/exec/checkpoint.hpp"
#include "unsmear/exec/shared_work.hpp"
#include "unsmear/reconstruction/reconstruction.hpp"
#include "unsmear/xsec/analysis.hpp"
#include "unsmear/xsec/card/cross_section.hpp"
#include "unsmear/xsec/commands.hpp"
#include "unsmear/xsec/commands/sample_reader.hpp"
#include "unsmear/xsec/commands/variation_patterns.hpp"
#include "unsmear/xsec/commands/xsec_events.hpp"
#include "unsmear/xsec/commands/xsec_record.hpp"

namespace unsmear {
namespace {

namespace fs = std::filesystem;

/// A folder may be named with a slash at its end, but its checkpoint lies beside it.
fs::path without_slash(const fs::path& folder) {
  return folder.has_filename() ? folder : folder.parent_path();
}

/// Returns a pointer to each sample of the card, with those of its variations and predictions.
auto all_samples(auto& spec) {
  std::vector<decltype(&spec.simulation)> samples;
  const auto add = [&](auto& group) {
    for (auto& sample : group) samples.push_back(&sample);
  };
  add(spec.data);
  samples.push_back(&spec.simulation);
  add(spec.backgrounds);
  for (auto& variation : spec.variations) add(variation.samples);
  for (auto& prediction : spec.predictions) {
    if (prediction.sample) samples.push_back(&*prediction.sample);
  }
  return samples;
}

Paths xsec_inputs(const fs::path& card, const CrossSectionSpec& spec) {
  Paths inputs{card, spec.analysis, spec.corrections};
  for (const auto* sample : all_samples(spec)) {
    in_context(sample->name, [&] {
      inputs = input_files(std::move(inputs),
                           {.files = sample->files, .truth_files = sample->truth_files});
    });
  }
  return inputs;
}

/// Returns the expressions of the measurement's own card, which may use the analysis's definitions.
std::vector<std::string> expressions_of(const CrossSectionSpec& spec) {
  std::vector<std::string> texts;
  for (const auto* own : all_samples(spec)) {
    texts.insert(texts.end(), {own->weight, own->truth_weight, own->reweight, own->scale_factor});
    for (const auto& setting : own->overrides)
      texts.push_back(setting.substr(setting.find('=') + 1));
  }
  for (const auto& own : Binning::variables_of(spec.observables)) texts.push_back(own.text);
  for (const auto& own : spec.fiducial) texts.push_back(own.text);
  for (const auto& own : spec.stresses) texts.push_back(own.text);
  return texts;
}

void load_networks(XsecInput& input, const XsecOptions& options) {
  const auto& spec = input.spec;
  if (is_model(spec.analysis)) {
    const GivenModel given(spec.analysis);
    given.require(Task::unfold);
    input.flow = given.as<Model>();
    input.analysis = override_reading(input.flow->parts().analysis, spec.overrides);
    refuse_unread_settings("xsec", given.analysis(), spec.overrides, {"slices"},
                           expressions_of(spec));
  } else {
    const auto card = read_card(options.analysis_card(spec.analysis), spec.overrides);
    input.analysis = in_context(spec.analysis, [&] { return with_checked_mmd(card); });
    require_task(input.analysis, Task::unfold, spec.analysis);
  }
  if (input.analysis.training.k_folds)
    throw InputError("a cross section takes no k-fold model; leave out training.k_folds");
  if (input.analysis.network.method != NetworkMethod::flow) {
    throw InputError("'{}' has another network.method; this command needs a flow", spec.analysis);
  }
  if (input.analysis.network.ensemble > 1 && spec.method != UnfoldingMethod::omnifold) {
    throw InputError(
        "'{}' has network.ensemble = {}, but xsec needs a single flow; leave that key out",
        spec.analysis, input.analysis.network.ensemble);
  }
  if (spec.corrections.empty()) return;
  const auto bytes = read_file(spec.corrections, "corrections", 1 << 28);
  input.corrections = in_context(formatted("cannot read '{}'", spec.corrections),
                                 [&] { return Corrections::parse(bytes); });
}

/// Reads the variations too, so that a fault in one shows before the training. Returns a
/// fingerprint of all events and weights.
std::string read_samples(SampleReader& reader, XsecInput& input, const Monitor& monitor) {
  Fingerprint fingerprint;
  const auto read = [&](const SampleSpec& spec) {
    auto sample = reader.read(spec, monitor);
    add_to(fingerprint, sample);
    return sample;
  };
  const auto& spec = input.spec;
  input.samples.simulation = read(spec.simulation);
  std::ranges::transform(spec.data, std::back_inserter(input.samples.data), read);
  std::ranges::transform(spec.backgrounds, std::back_inserter(input.samples.backgrounds), read);
  for (const auto& prediction : spec.predictions) {
    if (prediction.sample) input.predictions.push_back(read(*prediction.sample));
  }
  input.read_variation = VariedSamples(reader, spec.variations, fingerprint, monitor);
  return fingerprint.text();
}

XsecRecord record_of(const XsecAnalysis& analysis, const SampleReader& reader) {
  const auto& spec = analysis.spec();
  XsecRecord record{.nominal = analysis.nominal(),
                    .corrections = analysis.corrections().serialise()};
  const auto& samples = analysis.samples();
  const auto describe = [&](const SampleSpec& own, const EventSample& sample) {
    record.facts.emplace_back(own.name, formatted("{} selected events of {}", sample.weights.size(),
                                                  join(own.files.names())));
  };
  for (std::size_t i = 0; i < spec.data.size(); ++i) describe(spec.data[i], samples.data[i]);
  describe(spec.simulation, samples.simulation);
  for (std::size_t i = 0; i < spec.backgrounds.size(); ++i)
    describe(spec.backgrounds[i], samples.backgrounds[i]);
  record.facts.emplace_back("analysis", spec.analysis);
  for (const auto& [name, text] : spec.fiducial)
    record.facts.emplace_back("fiducial." + name, text);

  const auto& flow = analysis.flow();
  if (!flow || spec.method == UnfoldingMethod::omnifold) return record;
  ModelParts model = flow->parts();
  if (model.outputs.empty()) {
    const auto trained = samples.simulation.paired();
    model.outputs = reader.output_columns();
    model.provenance = {
        {"unsmear_version", version()},
        {"card", spec.analysis},
        {"training_files", join(spec.simulation.files.names())},
        {"training_events", std::to_string(trained.size())},
        {"leading_events", leading_events_fingerprint(trained.truth.schema, trained.truth.values)}};
  }
  record.model = Model(std::move(model)).serialise();
  return record;
}

std::string merge_variations(const WorkUnits& work_units, const MergeOptions& options,
                             const Monitor& monitor) {
  return write_cross_sections(work_units, without_slash(options.output), files_of(options.shards),
                              monitor);
}

const Merger xsec_merger("xsec", merge_variations, {.folder = true});

}  // namespace

std::string xsec(const XsecOptions& options, const Monitor& monitor) {
  prepare(options.run);
  const Json card = read_cross_section_card(
      options.card, options.run.overrides, [&](Json& tables) { expand_patterns(tables, options); });
  auto spec = cross_section_from_json(card);
  for (auto* sample : all_samples(spec)) {
    for (auto* sources : {&sample->files, &sample->truth_files})
      attach_arrays(*sources, options.run);
  }
  const auto inputs = xsec_inputs(options.card.name, spec);
  const auto output = without_slash(options.output);
  if (options.sharing.finishes()) {
    check_cross_section_folder(output, inputs, spec);
  } else {
    check_shared_outputs(options.sharing, output, inputs);
  }

  std::vector<std::string> warnings;
  const Monitor keeping = keeping_warnings(monitor, warnings);
  XsecInput input{spec};
  load_networks(input, options);
  SampleReader reader(input.analysis, spec.luminosity, input.flow);
  const auto events = read_samples(reader, input, keeping);
  const std::uint64_t seed = options.run.seed.value_or(input.analysis.training.seed);
  const auto settings = Fingerprint().add(json_text(without_files(card))).text();
  const auto training_settings = settings_fingerprint(input.analysis);
  // The work units' own checkpoint has the output's name.
  const fs::path training = output.string() + ".training";
  auto sharing = options.sharing;
  const auto keep_training = [&](FitOptions& own) {
    if (!options.sharing.writes()) return;
    const bool resumes = options.sharing.resume && !checkpoints_beside(training).empty();
    use_checkpoint(own, training, resumes, events, training_settings + std::to_string(seed));
    // A run that stopped within its training has no work units yet.
    if (resumes && checkpoints_beside(output).empty()) sharing.resume = false;
  };
  const XsecAnalysis analysis(
      std::move(input), {seed, options.run.threads, options.run.device, keeping, keep_training});

  auto record = record_of(analysis, reader);
  record.card = json_text(card);
  record.seed = seed;
  record.warnings = warnings;
  const auto variations = planned_variations(spec);
  std::vector<std::function<std::string()>> makers;
  makers.reserve(variations.size());
  for (const auto& variation : variations)
    makers.emplace_back([&] { return pack(analysis.run(variation)); });
  if (spec.writes_weights) record.weight_blocks = add_fiducial_events(analysis, reader, makers);
  if (spec.writes_events()) record.event_blocks = add_unfolded_events(analysis, reader, makers);
  // The values tell of every network and fit that the variations go on from.
  Fingerprint networks;
  if (const auto& model = analysis.flow()) {
    const Sampler& sampler = model->parts().sampler;
    for (const auto& flow : flows_of(sampler)) networks.add(flow.parameters());
    // A reconstruction's correction is trained last, and so depends on all its other networks.
    if (const auto* own = reconstruction_of(sampler))
      networks.add(own->correction.value().network.parameters());
  }
  networks.add(record.corrections).add(record.nominal.values);
  const Work work{.command = "xsec",
                  .identity = {{"card", settings},
                               {"events", events},
                               {"seed", std::to_string(seed)},
                               {"trained networks", networks.text()}},
                  .context = pack(record),
                  .count = makers.size(),
                  .stage = "replicas and checks",
                  .make = [&](std::size_t number) { return makers[number](); },
                  .warnings = &warnings};
  auto text = share_out(work, sharing, output, monitor, [&](const WorkUnits& work_units) {
    return write_cross_sections(work_units, output, inputs, monitor);
  });
  if (options.sharing.writes()) remove_training_checkpoints(training);
  return text;
}

}  // namespace unsmear
