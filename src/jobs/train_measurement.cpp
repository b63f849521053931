#include "unsmear/mem/train_measurement.hpp"

#include <limits>

#include "unsmear/base/fingerprint.hpp"
#include "unsmear/jobs/event_source.hpp"
#include "unsmear/jobs/measurement_input.hpp"
#include "unsmear/jobs/setup.hpp"
#include "unsmear/jobs/training.hpp"

namespace unsmear {
namespace {

BackgroundEvents read_background(Analysis analysis, const Side& side, const Monitor& monitor) {
  BackgroundEvents events;
  if (analysis.measurement.background.files.empty()) return events;
  analysis.data = {.files = analysis.measurement.background.files,
                   .unit = analysis.data.unit,
                   .weight = analysis.measurement.background.weight};
  EventSource source(analysis, EventSource::Sides::reco, EventSource::Weight::required, monitor);
  while (const auto chunk = source.next(1 << 15)) {
    std::ranges::copy(side.pack(chunk->objects), std::back_inserter(events.reco_rows));
    for (const auto event : chunk->usable) events.weights.push_back(chunk->weights[event]);
  }
  source.summarise();
  return events;
}

}  // namespace

std::string train_for_measure(const Analysis& analysis, const TrainOptions& options,
                              const Monitor& monitor) {
  auto events = read_simulated(with_drawn_nuisance(analysis), nullptr,
                               std::numeric_limits<std::size_t>::max(), monitor);
  const auto background = in_context("[background]", [&] {
    return read_background(as_recorded(analysis), events.reco_side, monitor);
  });
  monitor.note(
      std::format("training on {} selected events of {}", events.selected.size(), events.size()));
  auto provenance = training_provenance(
      options, analysis, events.selected.size(),
      leading_events_fingerprint({events.truth_side, {}, events.truth_rows, {}, events.weights}));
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
