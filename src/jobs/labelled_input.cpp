#include "unsmear/jobs/labelled_input.hpp"

#include <algorithm>

#include "unsmear/base/text.hpp"
#include "unsmear/jobs/event_source.hpp"
#include "unsmear/jobs/fingerprints.hpp"
#include "unsmear/jobs/setup.hpp"

namespace unsmear {
namespace {

Side side_of(const Analysis& analysis, const Batch& objects) {
  Side side = Side::fitting(analysis.reco, objects);
  for (const auto& slot : side.slots()) {
    if (!slot.has_particles()) continue;
    throw InputError(
        "reco.{} holds four-vectors, but a tagger takes numbers; give it entries such as pt(...) "
        "and mass(...), or numbers(...) for an array that holds no particles",
        slot.name);
  }
  return side;
}

void add_labels(const std::string& name, const Column& labels, LabelledEvents& events) {
  for (std::size_t event = 0; event < labels.events(); ++event) {
    const auto values = labels.event(event);
    if (values.size() != 1) {
      throw InputError("truth.{} has {} values in an event, but a label is one number", name,
                       values.size());
    }
    if (values[0] != 0 && values[0] != 1) {
      throw InputError(
          "truth.{} is {:g} in an event, but must be 1 for signal and 0 for background; write a "
          "condition, as in \"COLUMN == {:g}\"",
          name, values[0], values[0]);
    }
    events.is_signal.push_back(values[0] == 1 ? 1 : 0);
  }
}

/// Without a [truth], they are all of one class.
void append(const Analysis& analysis, bool as_signal, LabelledEvents& events,
            const Monitor& monitor) {
  const bool has_label = !analysis.truth.empty();
  EventSource source(analysis, EventSource::Sides::both, EventSource::Weight::required, monitor);
  while (const auto chunk = source.next()) {
    source.show_progress();
    if (chunk->usable.empty()) continue;
    if (events.side.width() == 0) events.side = side_of(analysis, chunk->objects);
    std::ranges::copy(events.side.pack(chunk->objects), std::back_inserter(events.rows));
    for (const auto event : chunk->usable) events.weights.push_back(chunk->weights[event]);
    if (has_label) {
      const auto& name = analysis.truth[0].name;
      add_labels(name, chunk->objects.columns.at(name), events);
    } else {
      events.is_signal.resize(events.size(), as_signal ? 1 : 0);
    }
  }
  source.summarise();
}

}  // namespace

LabelledEvents read_labelled(const Analysis& analysis, const Side* side, const Monitor& monitor) {
  const auto& [files, weight] = analysis.tagger.background;
  if (analysis.truth.empty() && files.empty()) {
    throw InputError(
        "nothing tells signal from background; name a label, as in --set truth.label=COLUMN, or "
        "beside signal files those of the background, as in --set background.files=FILE");
  }
  if (files.empty() && !weight.empty() && weight != analysis.data.weight) {
    throw InputError(
        "background.weight applies only to background.files; with a label, give both classes' "
        "weight as data.weight, and remove background.weight or set it to the same");
  }
  LabelledEvents events{side != nullptr ? *side : Side()};
  append(analysis, true, events, monitor);
  if (files.empty()) return events;
  Analysis background = analysis;
  background.data = background_data(analysis.data, analysis.tagger.background);
  in_context("[background]", [&] { append(background, false, events, monitor); });
  return events;
}

std::string class_counts(const LabelledEvents& events) {
  const std::size_t signal = std::ranges::count(events.is_signal, 1);
  return formatted("{} signal and {} background", signal, events.size() - signal);
}

std::string labelled_files(const Analysis& analysis) {
  auto files = analysis.data.files;
  std::ranges::copy(analysis.tagger.background.files, std::back_inserter(files));
  return join(files);
}

std::string leading_events_fingerprint(const LabelledEvents& events) {
  // Those of the background, whose shape is what a report judges.
  std::vector<std::size_t> rows;
  for (std::size_t event = 0; event < events.size() && rows.size() < 10; ++event) {
    if (events.is_signal[event] == 0) rows.push_back(event);
  }
  const auto leading = events.take(rows);
  return leading_events_fingerprint(leading.side, leading.rows);
}

}  // namespace unsmear
