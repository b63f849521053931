#include <algorithm>
#include <array>
#include <numeric>

#include "unsmear/base/random.hpp"
#include "unsmear/common/reporting.hpp"
#include "unsmear/dataset/setup.hpp"
#include "unsmear/tag/evaluation.hpp"
#include "unsmear/tag/labelled_events.hpp"
#include "unsmear/tag/method.hpp"
#include "unsmear/tag/report/tagger_report.hpp"
#include "unsmear/tag/scoring.hpp"

namespace unsmear {
namespace {

/// Chooses up to `max_events` of each class, from all over the files, which may be ordered.
std::vector<std::size_t> chosen_events(const Dataset& events, std::size_t max_events,
                                       std::uint64_t seed) {
  std::vector<std::size_t> order(events.size());
  std::iota(order.begin(), order.end(), 0);
  Random(seed).shuffle(order);
  std::array<std::size_t, 2> counts{};
  std::erase_if(
      order, [&](std::size_t event) { return ++counts.at(is_signal(events, event)) > max_events; });
  std::ranges::sort(order);
  return order;
}

/// Reads the same files as another model does.
Dataset read_for(const Tagger& tagger, const ReportOptions& options, const Monitor& monitor) {
  auto analysis = TaggerAnalysis(tagger.parts().analysis).overridden(options.run.overrides);
  use_files(analysis, options.data, options.truth, options.run);
  return read_labelled(analysis, &tagger.schema(), {.cancelled = monitor.cancelled});
}

}  // namespace

RenderedReport report_taggers(std::span<const GivenModel> models, const ReportOptions& options,
                              const Analysis& card, ReportContext& context,
                              const Monitor& monitor) {
  const TaggerAnalysis analysis(card);
  if (models.size() > max_compared_taggers) {
    throw InputError("a report compares at most {} taggers", max_compared_taggers);
  }
  const bool compares = models.size() > 1;
  const auto names = model_names(models);
  const auto first = models[0].as<Tagger>();
  const auto all = read_labelled(analysis, &first.schema(), monitor);
  const auto chosen =
      chosen_events(all, options.events.value_or(all.size()), options.run.seed.value_or(1));
  const auto events = all.take(chosen);
  if (events.size() < all.size()) {
    monitor.note(
        formatted("using a random {} of {} events; leave out --events to see finer sculpting",
                  class_counts(events), class_counts(all)));
  }
  TaggerEvaluation evaluation(analysis, events);

  context.title =
      compares ? "Taggers compared" : "Tagging with " + options.model.filename().string();
  double outside = 0;
  for (std::size_t i = 0; i < models.size(); ++i) {
    monitor.stop_if_cancelled();
    const Tagger tagger = i == 0 ? first : models[i].as<Tagger>();
    const auto& name = names[i];
    const auto own =
        i == 0 ? all : in_context(name, [&] { return read_for(tagger, options, monitor); });
    if (own.truth != all.truth || own.weights != all.weights) {
      throw InputError(
          "'{}' and '{}' select, label or weigh the events differently, so they cannot be "
          "compared; --set changes that for both",
          models[0].path().string(), models[i].path().string());
    }
    const auto& provenance = tagger.parts().provenance;
    warn_if_trained_on(leading_events_fingerprint(own), provenance,
                       compares ? speaking_of(name, monitor) : monitor);
    const auto rows = own.reco.take(chosen).values;
    const auto tagged = tag_in_parallel(tagger, rows);
    const auto counts = count_outside(tagger, rows, tagged);
    if (i == 0 || counts.outside != outside) counts.report(tagger, monitor);
    outside = counts.outside;
    evaluation.add(name, tagger, scores_of(tagged));

    context.facts.emplace_back(
        "Model", formatted("{}, trained on {}", models[i].path().string(), trained_on(provenance)));
    for (auto record : tagger.parts().trainings) {
      if (compares) record.name = name + ": " + record.name;
      context.trainings.push_back(std::move(record));
    }
  }
  context.facts.emplace_back(
      "Tested on", formatted("{} events of {}", class_counts(events), labelled_files(analysis)));
  context.facts.emplace_back("Event weight",
                             analysis.data.weight.empty() ? "none" : analysis.data.weight);
  if (const auto& weight = analysis.background.weight; !weight.empty()) {
    context.facts.emplace_back("Background weight", weight);
  }
  return render_report(std::move(evaluation).finish(false), context, !options.pdf.empty(), monitor);
}

}  // namespace unsmear
