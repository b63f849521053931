#include "unsmear/tag/method.hpp"

#include "unsmear/common/training.hpp"
#include "unsmear/tag/labelled_events.hpp"
#include "unsmear/tag/tagger_training.hpp"

namespace unsmear {
namespace {

std::string train_tagger(const Analysis& card, const TrainOptions& options,
                         const Monitor& monitor) {
  const TaggerAnalysis analysis(card);
  check_kept_names(analysis.data, {"score", "passes"});
  auto events = read_labelled(analysis, nullptr, monitor);
  monitor.note(formatted("training on {} events", class_counts(events)));
  auto provenance = tagger_provenance(options, analysis, events);
  auto fit = fit_options(options, analysis, events_fingerprint(events), monitor);
  TaggerParts parts =
      TaggerTraining(analysis, std::move(events), std::move(fit)).train(analysis.tagger);
  parts.provenance = std::move(provenance);
  return Tagger(std::move(parts)).serialise();
}

Analysis tagger_for_testing(const Analysis& trained, std::span<const std::string> overrides) {
  return TaggerAnalysis(trained).overridden(overrides);
}

Json tagger_facts(const GivenModel& model) {
  const auto tagger = model.as<Tagger>();
  Json facts = tagger.parts().provenance;
  if (const auto lambda = tagger.parts().lambda) facts["lambda"] = *lambda;
  for (std::size_t percent = 10; percent < 100; percent += 10) {
    facts["working_points"][std::to_string(percent)] = tagger.working_point(percent);
  }
  return facts;
}

}  // namespace

const Method tag_method{train_tagger, tagger_for_testing, report_taggers, tagger_facts};

}  // namespace unsmear
