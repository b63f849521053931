#include "unsmear/mem/train_measurement.hpp"

#include <limits>

#include "unsmear/jobs/event_source.hpp"
#include "unsmear/jobs/fingerprints.hpp"
#include "unsmear/jobs/measurement_input.hpp"
#include "unsmear/jobs/setup.hpp"
#include "unsmear/jobs/training.hpp"

namespace unsmear {
namespace {

BackgroundEvents read_background(Analysis analysis, const Side& side, const Monitor& monitor) {
  if (analysis.measurement.background.files.empty()) return {};
  analysis.data = background_data(analysis.data, analysis.measurement.background);
  auto events =
      EventSource(analysis, EventSource::Sides::reco, EventSource::Weight::required, monitor)
          .read_rows({}, side);
  return {.reco_rows = std::move(events.reco_rows), .weights = std::move(events.weights)};
}

}  // namespace

std::string train_for_measure(const Analysis& analysis, const TrainOptions& options,
                              const Monitor& monitor) {
  check_kept_names(analysis.data, {"log_likelihood", "relative_error", "points", "effective_points",
                                   "background_log_likelihood"});
  auto events = read_simulated(with_drawn_nuisance(analysis), nullptr,
                               std::numeric_limits<std::size_t>::max(), monitor);
  const auto background = in_context("[background]", [&] {
    return read_background(as_recorded(analysis), events.reco_side, monitor);
  });
  monitor.note(
      formatted("training on {} selected events of {}", events.selected.size(), events.size()));
  auto provenance =
      training_provenance(options, analysis, events.selected.size(),
                          leading_events_fingerprint(events.truth_side, events.truth_rows));
  Fingerprint fingerprint;
  fingerprint.add(events.truth_rows)
      .add(events.reco_rows)
      .add(events.parameters)
      .add(events.nuisances);
  fingerprint.add(events.weights)
      .add(events.selected)
      .add(background.reco_rows)
      .add(background.weights);
  auto model = train_measurement(analysis, std::move(events), background,
                                 fit_options(options, analysis, fingerprint.text(), monitor));
  model.provenance = std::move(provenance);
  return model.serialise();
}

}  // namespace unsmear
