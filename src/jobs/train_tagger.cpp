#include "unsmear/jobs/labelled_input.hpp"
#include "unsmear/jobs/training.hpp"
#include "unsmear/tag/tagger_training.hpp"

namespace unsmear {

std::map<std::string, std::string> tagger_provenance(const TrainOptions& options,
                                                     const Analysis& analysis,
                                                     const LabelledEvents& events) {
  auto provenance =
      training_provenance(options, analysis, events.size(), leading_events_fingerprint(events));
  provenance["training_files"] = labelled_files(analysis);
  return provenance;
}

std::string train_for_tag(const Analysis& analysis, const TrainOptions& options,
                          const Monitor& monitor) {
  check_kept_names(analysis.data, {"score", "passes"});
  auto events = read_labelled(analysis, nullptr, monitor);
  monitor.note(formatted("training on {} events", class_counts(events)));
  auto provenance = tagger_provenance(options, analysis, events);
  auto fit = fit_options(options, analysis, events.fingerprint(), monitor);
  TaggerContent content =
      TaggerTraining(analysis, std::move(events), std::move(fit)).train(analysis.tagger);
  content.provenance = std::move(provenance);
  return Tagger(std::move(content)).serialise();
}

}  // namespace unsmear
