#include <limits>

#include "unsmear/common/training.hpp"
#include "unsmear/dataset/event_reader.hpp"
#include "unsmear/dataset/fingerprints.hpp"
#include "unsmear/dataset/setup.hpp"
#include "unsmear/measure/method.hpp"
#include "unsmear/measure/train_measurement.hpp"

namespace unsmear {
namespace {

Dataset read_background(Analysis analysis, const EventSchema& schema, const Monitor& monitor) {
  if (analysis.background.files.empty()) return {};
  analysis.data = background_data(analysis.data, analysis.background);
  return EventReader(analysis, EventReader::Levels::given, EventReader::Weight::required, monitor)
      .read_rows({}, schema);
}

}  // namespace

std::string train_for_measure(const Analysis& card, const TrainOptions& options,
                              const Monitor& monitor) {
  const MeasurementAnalysis analysis(card);
  check_kept_names(analysis.data, {"log_likelihood", "relative_error", "points", "effective_points",
                                   "background_log_likelihood"});
  auto events = read_simulated(with_drawn_nuisance(analysis), nullptr,
                               std::numeric_limits<std::size_t>::max(), monitor);
  const auto background = in_context("[background]", [&] {
    return read_background(as_recorded(analysis), events.reco.schema, monitor);
  });
  monitor.note(
      formatted("training on {} selected events of {}", events.truth_of.size(), events.size()));
  auto provenance =
      training_provenance(options, analysis, events.truth_of.size(),
                          leading_events_fingerprint(events.truth.schema, events.truth.values));
  Fingerprint fingerprint;
  fingerprint.add(events.truth.values).add(events.reco.values).add(events.parameters.values);
  fingerprint.add(events.weights).add(events.truth_of);
  fingerprint.add(background.reco.values).add(background.weights);
  auto model = train_measurement(analysis, std::move(events), background,
                                 fit_options(options, analysis, fingerprint.text(), monitor));
  model.provenance = std::move(provenance);
  return model.serialise();
}

}  // namespace unsmear
