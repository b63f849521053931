#include <algorithm>
#include <numeric>

#include "unsmear/base/json.hpp"
#include "unsmear/card/card.hpp"
#include "unsmear/card/unread_settings.hpp"
#include "unsmear/jobs/fingerprints.hpp"
#include "unsmear/jobs/labelled_input.hpp"
#include "unsmear/jobs/monitors.hpp"
#include "unsmear/jobs/reporting.hpp"
#include "unsmear/jobs/setup.hpp"
#include "unsmear/jobs/shared_work.hpp"
#include "unsmear/jobs/tagging_jobs.hpp"
#include "unsmear/jobs/training.hpp"
#include "unsmear/report/tagger_report.hpp"
#include "unsmear/spec/analysis_json.hpp"
#include "unsmear/tag/evaluation.hpp"
#include "unsmear/tag/scan_plan.hpp"
#include "unsmear/tag/scoring.hpp"
#include "unsmear/tag/tagger_training.hpp"

// A piece is one tagger's model file, and the warnings of its training. The context is the test
// events, and what the page says of them.

namespace unsmear {
namespace {

using Facts = std::vector<std::pair<std::string, std::string>>;
using Warnings = std::vector<std::string>;

/// Moves a random third of the events into the result.
LabelledEvents hold_out(LabelledEvents& events, std::uint64_t seed) {
  std::vector<std::size_t> order(events.size());
  std::iota(order.begin(), order.end(), 0);
  Random(seed).keyed(3).shuffle(order);
  auto test = events.take(std::span(order).first(order.size() / 3));
  events = events.take(std::span(order).subspan(order.size() / 3));
  return test;
}

/// The card, pointed at the test files.
Analysis for_test(Analysis analysis, const ScanOptions& options) {
  if (!analysis.tagger.background.files.empty() && options.test_background.empty()) {
    throw InputError(
        "the card has its background in other files; give those that go with --test "
        "after --test-background");
  }
  if (!options.test_background.empty()) analysis.truth.clear();
  analysis.tagger.background.files = options.test_background;
  use_files(analysis, options.test, {});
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
std::string finish(const Pieces& pieces, const ReportFiles& report,
                   const std::filesystem::path& models, const Paths& inputs,
                   const Monitor& monitor) {
  LabelledEvents test;
  ReportContext context{"Rejection against sculpting"};
  unpack(pieces.context(), test.rows, test.is_signal, test.weights, context.facts,
         context.warnings);
  std::optional<TaggerEvaluation> evaluation;
  std::vector<std::pair<std::string, std::string>> taggers;
  for (std::size_t number = 0; number < pieces.size(); ++number) {
    monitor.stop_if_cancelled();
    monitor.progress({"judging", static_cast<std::int64_t>(number), std::ssize(pieces)});
    std::string bytes;
    Warnings warnings;
    unpack(pieces[number], bytes, warnings);
    for (const auto& warning : warnings) {
      if (std::ranges::count(context.warnings, warning) > 0) continue;
      monitor.warn(context.warnings.emplace_back(warning));
    }
    const Tagger tagger = Tagger::restore(ModelFile::parse(bytes));
    const Analysis& analysis = tagger.content().analysis;
    require_intact(test.rows.size() == test.size() * tagger.side().width() &&
                   test.is_signal.size() == test.size());
    const auto tagged = tag_in_parallel(tagger, test.rows);
    if (!evaluation) {
      test.side = tagger.side();
      evaluation.emplace(analysis, test);
      OutsideCounts counts(tagger);
      counts.add(tagger, test.rows, tagged);
      counts.report(tagger, keeping_warnings(monitor, context.warnings));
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
  monitor.note(formatted("wrote '{}'", report.page.string()));
  return table_of(validation);
}

std::string merge_taggers(const Pieces& pieces, const MergeOptions& options,
                          const Monitor& monitor) {
  return finish(pieces, {options.output, options.json}, {}, files_of(options.shards), monitor);
}

const Merger scan_merger("scan", merge_taggers, {.json = true});

Paths scan_inputs(const ScanOptions& options, const Analysis& analysis) {
  auto sources = analysis.tagger.background.files;
  for (const auto* more : {&options.test, &options.test_background}) {
    std::ranges::copy(*more, std::back_inserter(sources));
  }
  return input_files({options.card}, analysis.data, sources);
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
  Analysis analysis = read_card(options.card, options.run.overrides);
  refuse_unread_definitions("scan", analysis_json(analysis), options.run.overrides);
  require_task(analysis, Task::tag, options.card);
  if (options.run.seed) analysis.training.seed = *options.run.seed;
  use_files(analysis, options.data, options.truth);
  const auto inputs = scan_inputs(options, analysis);
  check_scan_outputs(options, inputs);
  const auto plan = plan_scan(analysis.tagger, options.points);
  for (const auto& tagger : plan) {
    Analysis variant = analysis;
    variant.tagger = tagger;
    analysis_from_json(analysis_json(variant));
  }

  Warnings warnings;
  const Monitor keeping = keeping_warnings(monitor, warnings);
  auto events = read_labelled(analysis, nullptr, keeping);
  // Before any are held out, so that a report recognises the file.
  const auto leading_events = leading_events_fingerprint(events);
  const bool holds_out = options.test.empty();
  const Analysis tested = holds_out ? analysis : for_test(analysis, options);
  const auto test = holds_out ? hold_out(events, analysis.training.seed)
                              : read_labelled(tested, &events.side, keeping);
  in_context("the test events", [&] { TaggerEvaluation(analysis, test); });
  if (leading_events_fingerprint(test) == leading_events_fingerprint(events)) {
    keeping.warn("the test events are the training's, so this scan cannot show overtraining");
  }
  const Facts facts{
      {"Card", options.card.string()},
      {"Trained on", formatted("{} events of {}", class_counts(events), labelled_files(analysis))},
      {"Tested on", formatted("{} {}events of {}", class_counts(test), holds_out ? "other " : "",
                              labelled_files(tested))},
      {"Seed", std::to_string(analysis.training.seed)}};
  monitor.note(formatted("training {} taggers on {} events", plan.size(), class_counts(events)));

  auto provenance = tagger_provenance({.card = options.card, .run = options.run}, analysis, events);
  provenance["leading_events"] = leading_events;
  Work work{.command = "scan", .count = plan.size()};
  work.identity = {{"settings", settings_fingerprint(analysis)},
                   {"training events", events.fingerprint()},
                   {"test events", test.fingerprint()}};

  // A training's warnings reach the user with its piece, since another rank may run it.
  Warnings own;
  Monitor training = without_notes(monitor);
  training.warn = [&](const std::string& warning) { own.push_back(warning); };
  TaggerTraining trainer(analysis, std::move(events),
                         {.device = options.run.device, .monitor = training});
  work.context = pack(test.rows, test.is_signal, test.weights, facts, warnings);
  work.make = [&](std::size_t number) {
    TaggerContent content = trainer.train(plan[number]);
    content.provenance = provenance;
    return pack(Tagger(std::move(content)).serialise(), std::exchange(own, {}));
  };
  return share_out(work, options.sharing, options.output, monitor, [&](const Pieces& pieces) {
    return finish(pieces, {options.output, options.json, options.pdf}, options.models, inputs,
                  monitor);
  });
}

}  // namespace unsmear
