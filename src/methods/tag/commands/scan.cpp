#include <algorithm>
#include <cmath>
#include <numeric>

#include "unsmear/base/random.hpp"
#include "unsmear/base/setting.hpp"
#include "unsmear/common/on_device.hpp"
#include "unsmear/common/reporting.hpp"
#include "unsmear/config/card.hpp"
#include "unsmear/config/unread_settings.hpp"
#include "unsmear/dataset/fingerprints.hpp"
#include "unsmear/dataset/setup.hpp"
#include "unsmear/exec/shared_work.hpp"
#include "unsmear/spec/analysis_json.hpp"
#include "unsmear/tag/commands.hpp"
#include "unsmear/tag/evaluation.hpp"
#include "unsmear/tag/labelled_events.hpp"
#include "unsmear/tag/lambda_search.hpp"
#include "unsmear/tag/report/tagger_report.hpp"
#include "unsmear/tag/scoring.hpp"
#include "unsmear/tag/tagger_training.hpp"
#include "unsmear/tag/training_settings.hpp"

// A work unit is one tagger's model file, and the warnings of its training. The context is the test
// events, and what the page says of them.

namespace unsmear {
namespace {

using Facts = std::vector<std::pair<std::string, std::string>>;
using Warnings = std::vector<std::string>;

/// Returns the card's tagger by every method, and where that has a penalty at `points` values of λ,
/// evenly spaced in their logarithm. Those of one method follow each other.
std::vector<TaggerSpec> plan_scan(const TaggerSpec& card, std::size_t points) {
  using enum TagMethod;
  std::vector<TaggerSpec> plan;
  const auto add = [&](TagMethod method, AdversaryKind kind = AdversaryKind::binned) {
    TaggerSpec tagger = card;
    tagger.method = method;
    tagger.adversary = kind;
    tagger.lambda.reset();
    if (method != card.method || kind != card.adversary) tagger.bins.reset();
    if (!tagger.has_penalty()) return plan.push_back(tagger);
    // From a thirtieth of the typical value to three times it.
    for (std::size_t i = points; i-- > 0;) {
      const double below =
          points > 1 ? static_cast<double>(i) / static_cast<double>(points - 1) : 0.25;
      tagger.lambda = rounded_lambda(3 * typical_lambda(tagger) / std::pow(100, below));
      plan.push_back(tagger);
    }
  };
  for (const auto method : {quantile, plain, drop, planing, disco}) add(method);
  for (const auto kind :
       {AdversaryKind::binned, AdversaryKind::mixture, AdversaryKind::regression}) {
    add(adversary, kind);
  }
  return plan;
}

/// Returns a name such as "disco_30" or "adversary_mixture_0.5", which will do for a file.
std::string scan_name(const TaggerSpec& tagger) {
  auto name = spelling(tagger.method);
  if (tagger.method == TagMethod::adversary) name += "_" + spelling(tagger.adversary);
  return tagger.lambda ? formatted("{}_{:g}", name, *tagger.lambda) : name;
}

/// Moves a random third of the events into the result.
Dataset hold_out(Dataset& events, std::uint64_t seed) {
  std::vector<std::size_t> order(events.size());
  std::iota(order.begin(), order.end(), 0);
  Random(seed).keyed(3).shuffle(order);
  auto test = events.take(std::span(order).first(order.size() / 3));
  events = events.take(std::span(order).subspan(order.size() / 3));
  return test;
}

/// Points the card at the test files.
Analysis for_test(Analysis analysis, const ScanOptions& options) {
  if (!analysis.background.files.empty() && options.test_background.empty()) {
    throw InputError(
        "the card has its background in other files; give those that go with --test "
        "after --test-background");
  }
  if (!options.test_background.empty()) analysis.truth.clear();
  analysis.background.files = options.test_background;
  use_files(analysis, options.test, {}, options.run);
  return analysis;
}

std::string table_of(const TaggerValidation& validation) {
  std::string text = formatted("{:<26} {:>16} {:>18} {:>9}  outcome\n", "tagger",
                               rejection_name(validation.efficiency), "JSD", "sculpting");
  for (const auto& tagger : validation.taggers) {
    const auto& worst = tagger.cut.sculpting[worst_spectrum(tagger.cut)];
    text += formatted("{:<26} {:>8.1f} ± {:>5.1f} {:>9.4f} ± {:.4f} {:>9.1f}  {}\n", tagger.name,
                      tagger.cut.rejection().value, tagger.cut.rejection().error, worst.jsd.value,
                      worst.jsd.error, worst.ratio(), outcome_name(tagger.outcome));
  }
  return text + validation.verdict.summary + "\n";
}

/// `models` is a folder for the taggers, or empty.
std::string finish(const WorkUnits& work_units, const ReportFiles& report,
                   const std::filesystem::path& models, const Paths& inputs,
                   const Monitor& monitor) {
  Dataset test = labelled_dataset({});
  ReportContext context{"Rejection against sculpting"};
  unpack(work_units.context(), test.reco.values, test.truth.values, test.weights, context.facts,
         context.warnings);
  std::optional<TaggerEvaluation> evaluation;
  std::vector<std::pair<std::string, std::string>> taggers;
  for (std::size_t number = 0; number < work_units.size(); ++number) {
    monitor.stop_if_cancelled();
    monitor.progress({"judging", static_cast<std::int64_t>(number), std::ssize(work_units)});
    std::string bytes;
    Warnings warnings;
    unpack(work_units[number], bytes, warnings);
    for (const auto& warning : warnings) {
      if (std::ranges::count(context.warnings, warning) > 0) continue;
      monitor.warn(context.warnings.emplace_back(warning));
    }
    const Tagger tagger = Tagger::restore(ModelFile::parse(bytes));
    const TaggerAnalysis analysis(tagger.parts().analysis);
    require_intact(test.reco.values.size() == test.size() * tagger.schema().width() &&
                   test.truth.size() == test.size());
    const auto tagged = tag_in_parallel(tagger, test.reco.values);
    if (!evaluation) {
      test.reco.schema = tagger.schema();
      evaluation.emplace(analysis, test);
      count_outside(tagger, test.reco.values, tagged)
          .report(tagger, keeping_warnings(monitor, context.warnings));
    }
    const auto name = scan_name(analysis.tagger);
    evaluation->add(name, tagger, scores_of(tagged));
    if (!models.empty()) taggers.emplace_back(name + ".safetensors", std::move(bytes));
  }
  require_intact(evaluation.has_value());
  const auto validation = std::move(*evaluation).finish(true);
  const auto rendered = render_report(validation, context, !report.pdf.empty(), monitor);
  OutputSet outputs(inputs);
  add_report(rendered, report, outputs);
  for (const auto& [name, bytes] : taggers) outputs.add(models / name).write(bytes);
  outputs.commit();
  monitor.wrote(report.page, formatted("wrote '{}'", report.page.string()));
  return table_of(validation);
}

std::string merge_taggers(const WorkUnits& work_units, const MergeOptions& options,
                          const Monitor& monitor) {
  return finish(work_units, {options.output, options.json}, {}, files_of(options.shards), monitor);
}

const Merger scan_merger("scan", merge_taggers, {.json = true});

Paths scan_inputs(const ScanOptions& options, const TaggerAnalysis& analysis) {
  auto sources = analysis.background.files;
  for (const auto* more : {&options.test, &options.test_background}) {
    std::ranges::copy(*more, std::back_inserter(sources));
  }
  return input_files({options.card.name}, analysis.data, sources);
}

/// Throws InputError for what could only fail after the trainings.
void check_scan_outputs(const ScanOptions& options, const Paths& inputs) {
  if (options.sharing.shard &&
      !(options.json.empty() && options.pdf.empty() && options.models.empty())) {
    throw InputError("a shard takes no --json, --pdf or --models; give --json to `unsmear merge`");
  }
  check_shared_outputs(options.sharing, options.output, inputs, options.json);
  if (!options.sharing.writes()) return;
  check_folder("--pdf", options.pdf);
  check_folder("--models", options.models);
}

}  // namespace

std::string scan(const ScanOptions& options, const Monitor& monitor) {
  prepare(options.run);
  const Analysis card = read_card(options.card, options.run.overrides);
  require_task(card, Task::tag, options.card.name);
  auto analysis = in_context(options.card.name.string(), [&] { return TaggerAnalysis(card); });
  refuse_unread_definitions("scan", analysis_json(analysis), options.run.overrides);
  if (options.run.seed) analysis.training.seed = *options.run.seed;
  use_files(analysis, options.data, options.truth, options.run);
  const auto inputs = scan_inputs(options, analysis);
  check_scan_outputs(options, inputs);
  const auto plan = plan_scan(analysis.tagger, options.points);
  // This throws before any training where a method would have no input to tag by.
  for (const auto& tagger : plan) static_cast<void>(TaggerAnalysis(analysis, tagger));

  Warnings warnings;
  const Monitor keeping = keeping_warnings(monitor, warnings);
  auto events = read_labelled(analysis, nullptr, keeping);
  // Before any are held out, so that a report recognises the file.
  const auto leading_events = leading_events_fingerprint(events);
  const bool holds_out = options.test.empty();
  const Analysis tested = holds_out ? Analysis(analysis) : for_test(analysis, options);
  const auto test = holds_out ? hold_out(events, analysis.training.seed)
                              : read_labelled(tested, &events.reco.schema, keeping);
  in_context("the test events", [&] { TaggerEvaluation(analysis, test); });
  if (leading_events_fingerprint(test) == leading_events_fingerprint(events)) {
    keeping.warn("the test events are the training's, so this scan cannot show overtraining");
  }
  const Facts facts{
      {"Card", options.card.name.string()},
      {"Trained on", formatted("{} events of {}", class_counts(events), labelled_files(analysis))},
      {"Tested on", formatted("{} {}events of {}", class_counts(test), holds_out ? "other " : "",
                              labelled_files(tested))},
      {"Seed", std::to_string(analysis.training.seed)}};
  monitor.note(formatted("training {} taggers on {} events", plan.size(), class_counts(events)));

  auto provenance = tagger_provenance({.card = options.card, .run = options.run}, analysis, events);
  provenance["leading_events"] = leading_events;
  Work work{.command = "scan", .count = plan.size()};
  work.identity = {{"settings", settings_fingerprint(analysis)},
                   {"training events", events_fingerprint(events)},
                   {"test events", events_fingerprint(test)}};

  // A training's warnings reach the user with its work unit, since another rank may run it.
  Warnings own;
  Monitor training = without_notes(monitor);
  training.warn = [&](const std::string& warning) { own.push_back(warning); };
  TaggerTraining trainer(analysis, std::move(events),
                         {.device = options.run.device, .monitor = training});
  work.context = pack(test.reco.values, test.truth.values, test.weights, facts, warnings);
  work.make = [&](std::size_t number) {
    TaggerParts parts = trainer.train(plan[number]);
    parts.provenance = provenance;
    return pack(Tagger(std::move(parts)).serialise(), std::exchange(own, {}));
  };
  return share_out(work, options.sharing, options.output, monitor,
                   [&](const WorkUnits& work_units) {
                     return finish(work_units, {options.output, options.json, options.pdf},
                                   options.models, inputs, monitor);
                   });
}

}  // namespace unsmear
