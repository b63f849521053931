#include <algorithm>

#include "unsmear/base/input_file.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/card/card.hpp"
#include "unsmear/card/cross_section_card.hpp"
#include "unsmear/card/unread_settings.hpp"
#include "unsmear/jobs/checkpoint.hpp"
#include "unsmear/jobs/cross_section_jobs.hpp"
#include "unsmear/jobs/fingerprints.hpp"
#include "unsmear/jobs/given_model.hpp"
#include "unsmear/jobs/monitors.hpp"
#include "unsmear/jobs/provenance.hpp"
#include "unsmear/jobs/sample_reader.hpp"
#include "unsmear/jobs/setup.hpp"
#include "unsmear/jobs/shared_work.hpp"
#include "unsmear/jobs/training_checkpoint.hpp"
#include "unsmear/jobs/variation_patterns.hpp"
#include "unsmear/jobs/xsec_events.hpp"
#include "unsmear/jobs/xsec_record.hpp"
#include "unsmear/spec/settings.hpp"
#include "unsmear/xsec/study.hpp"

namespace unsmear {
namespace {

namespace fs = std::filesystem;

/// A folder may be named with a slash at its end, but its checkpoint lies beside it.
fs::path without_slash(const fs::path& folder) {
  return folder.has_filename() ? folder : folder.parent_path();
}

Paths xsec_inputs(const fs::path& card, const CrossSectionSpec& spec) {
  auto samples = spec.data;
  samples.push_back(spec.simulation);
  samples.insert(samples.end(), spec.backgrounds.begin(), spec.backgrounds.end());
  for (const auto& variation : spec.variations) {
    samples.insert(samples.end(), variation.samples.begin(), variation.samples.end());
  }
  for (const auto& prediction : spec.predictions) {
    if (prediction.sample) samples.push_back(*prediction.sample);
  }
  Paths inputs{card, spec.analysis, spec.corrections};
  for (const auto& sample : samples) {
    in_context(sample.name, [&] {
      inputs = input_files(std::move(inputs),
                           {.files = sample.files, .truth_files = sample.truth_files});
    });
  }
  return inputs;
}

/// The expressions of the measurement's own card, which may use the analysis's definitions.
std::vector<std::string> expressions_of(const CrossSectionSpec& spec) {
  std::vector<std::string> texts;
  const auto add = [&](std::span<const SampleSpec> samples) {
    for (const auto& own : samples) {
      texts.insert(texts.end(), {own.weight, own.truth_weight, own.reweight, own.scale_factor});
      for (const auto& setting : own.overrides)
        texts.push_back(setting.substr(setting.find('=') + 1));
    }
  };
  add(spec.data);
  add({&spec.simulation, 1});
  add(spec.backgrounds);
  for (const auto& variation : spec.variations) add(variation.samples);
  for (const auto& prediction : spec.predictions) {
    if (prediction.sample) add({&*prediction.sample, 1});
  }
  for (const auto& own : Binning::variables_of(spec.observables)) texts.push_back(own.text);
  for (const auto& own : spec.fiducial) texts.push_back(own.text);
  for (const auto& own : spec.stresses) texts.push_back(own.text);
  return texts;
}

void load_networks(StudyInput& input) {
  const auto& spec = input.spec;
  if (is_model(spec.analysis)) {
    const GivenModel given(spec.analysis);
    given.require(Task::unfold);
    input.flow = given.as<Model>();
    input.analysis = override_reading(input.flow->content().analysis, spec.overrides);
    refuse_unread_settings("xsec", given.analysis(), spec.overrides, {"slices"},
                           expressions_of(spec));
  } else {
    input.analysis = read_card(spec.analysis, spec.overrides);
    require_task(input.analysis, Task::unfold, spec.analysis);
  }
  if (input.analysis.network.method != NetworkMethod::flow) {
    throw InputError("'{}' has another network.method; this command needs a flow", spec.analysis);
  }
  if (spec.corrections.empty()) return;
  const auto bytes = read_file(spec.corrections, "corrections", 1 << 28);
  input.corrections = in_context(formatted("cannot read '{}'", spec.corrections),
                                 [&] { return Corrections::parse(bytes); });
}

/// Reads the variations too, so that a fault in one shows before the training. Returns a
/// fingerprint of all events and weights.
std::string read_samples(SampleReader& reader, StudyInput& input, const Monitor& monitor) {
  Fingerprint fingerprint;
  const auto read = [&](const SampleSpec& spec) {
    auto sample = reader.read(spec, monitor);
    add_to(fingerprint, sample);
    return sample;
  };
  const auto& spec = input.spec;
  input.samples.simulation = read(spec.simulation);
  input.truth_side = reader.truth_side();
  input.reco_side = reader.reco_side();
  std::ranges::transform(spec.data, std::back_inserter(input.samples.data), read);
  std::ranges::transform(spec.backgrounds, std::back_inserter(input.samples.backgrounds), read);
  for (const auto& prediction : spec.predictions) {
    if (prediction.sample) input.predictions.push_back(read(*prediction.sample));
  }
  input.read_variation = Variations(reader, spec.variations, fingerprint, monitor);
  return fingerprint.text();
}

XsecRecord record_of(const Study& study, const CrossSectionSpec& spec, const SampleReader& reader) {
  XsecRecord record{.nominal = study.nominal(), .corrections = study.corrections().serialise()};
  const auto& samples = study.samples();
  const auto describe = [&](const SampleSpec& own, const EventSample& sample) {
    record.facts.emplace_back(
        own.name, formatted("{} selected events of {}", sample.weights.size(), join(own.files)));
  };
  for (std::size_t i = 0; i < spec.data.size(); ++i) describe(spec.data[i], samples.data[i]);
  describe(spec.simulation, samples.simulation);
  for (std::size_t i = 0; i < spec.backgrounds.size(); ++i)
    describe(spec.backgrounds[i], samples.backgrounds[i]);
  record.facts.emplace_back("analysis", spec.analysis);
  for (const auto& [name, text] : spec.fiducial)
    record.facts.emplace_back("fiducial." + name, text);

  const auto& flow = study.flow();
  if (!flow || spec.method == UnfoldingMethod::omnifold) return record;
  ModelContent model = flow->content();
  if (model.outputs.empty()) {
    const auto trained = samples.simulation.paired(reader.truth_side(), reader.reco_side(),
                                                   samples.simulation.weights);
    model.outputs = reader.output_columns();
    model.provenance = {
        {"unsmear_version", version()},
        {"card", spec.analysis},
        {"training_files", join(spec.simulation.files)},
        {"training_events", std::to_string(trained.events())},
        {"leading_events", leading_events_fingerprint(trained.truth_side, trained.truth_rows)}};
  }
  record.model = Model(std::move(model)).serialise();
  return record;
}

std::string merge_trials(const Pieces& pieces, const MergeOptions& options,
                         const Monitor& monitor) {
  return write_cross_sections(pieces, without_slash(options.output), files_of(options.shards),
                              monitor);
}

const Merger xsec_merger("xsec", merge_trials, {.folder = true});

}  // namespace

std::string xsec(const XsecOptions& options, const Monitor& monitor) {
  prepare(options.run);
  const Json card = read_cross_section_card(options.card, options.run.overrides, expand_patterns);
  const auto spec = cross_section_from_json(card);
  const auto inputs = xsec_inputs(options.card, spec);
  const auto output = without_slash(options.output);
  if (options.sharing.finishes()) {
    check_cross_section_folder(output, inputs, spec);
  } else {
    check_shared_outputs(options.sharing, output, inputs);
  }

  std::vector<std::string> warnings;
  const Monitor keeping = keeping_warnings(monitor, warnings);
  StudyInput input{spec};
  load_networks(input);
  SampleReader reader(
      input.analysis, spec.luminosity,
      input.flow ? std::optional(std::pair(input.flow->truth_side(), input.flow->reco_side()))
                 : std::nullopt);
  const auto events = read_samples(reader, input, keeping);
  const std::uint64_t seed = options.run.seed.value_or(input.analysis.training.seed);
  const auto settings = Fingerprint().add(json_text(without_files(card))).text();
  const auto analysis = settings_fingerprint(input.analysis);
  // The pieces' own checkpoint has the output's name.
  const fs::path training = output.string() + ".training";
  auto sharing = options.sharing;
  const auto keep_training = [&](FitOptions& own) {
    if (!options.sharing.writes()) return;
    const bool resumes = options.sharing.resume && !checkpoints_beside(training).empty();
    use_checkpoint(own, training, resumes, events, analysis + std::to_string(seed));
    // A run that stopped within its training has no pieces yet.
    if (resumes && checkpoints_beside(output).empty()) sharing.resume = false;
  };
  const Study study(std::move(input),
                    {seed, options.run.threads, options.run.device, keeping, keep_training});

  auto record = record_of(study, spec, reader);
  record.card = json_text(card);
  record.seed = seed;
  record.warnings = warnings;
  const auto trials = trials_of(spec);
  std::vector<std::function<std::string()>> makers;
  makers.reserve(trials.size());
  for (const auto& trial : trials) makers.emplace_back([&] { return pack(study.run(trial)); });
  if (spec.writes_weights)
    record.weight_blocks = add_fiducial_events(study, reader, spec, seed, makers);
  if (spec.writes_events())
    record.event_blocks = add_unfolded_events(study, reader, spec, seed, makers);
  // The values tell of every network and fit that the trials go on from.
  const Work work{.command = "xsec",
                  .identity = {{"card", settings},
                               {"events", events},
                               {"seed", std::to_string(seed)},
                               {"trained networks",
                                Fingerprint()
                                    .add(study.flow() ? study.flow()->content().flow().parameters()
                                                      : std::vector<float>())
                                    .add(record.corrections)
                                    .add(record.nominal.values)
                                    .text()}},
                  .context = pack(record),
                  .count = makers.size(),
                  .stage = "replicas and checks",
                  .make = [&](std::size_t number) { return makers[number](); },
                  .warnings = &warnings};
  auto text = share_out(work, sharing, output, monitor, [&](const Pieces& pieces) {
    return write_cross_sections(pieces, output, inputs, monitor);
  });
  if (options.sharing.writes()) remove_training_checkpoints(training);
  return text;
}

}  // namespace unsmear
