#include "unsmear/tag/labelled_events.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/fingerprint.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/common/training.hpp"
#include "unsmear/dataset/event_reader.hpp"
#include "unsmear/dataset/fingerprints.hpp"
#include "unsmear/dataset/setup.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

EventSchema input_schema(const Analysis& analysis, const Batch& objects) {
  EventSchema schema = EventSchema::fitting(analysis, analysis.reco, objects);
  for (const auto& slot : schema.slots()) {
    if (!slot.has_particles()) continue;
    throw InputError(
        "reco.{} holds four-vectors, but a tagger takes numbers; give it entries such as pt(...) "
        "and mass(...), or numbers(...) for an array that holds no particles",
        slot.name);
  }
  return schema;
}

void add_labels(const std::string& name, const Column& labels, Dataset& events) {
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
    events.truth.add(values.data());
  }
}

/// Without a [truth], all events are of the class that `as_signal` says.
void append_events(const Analysis& analysis, bool as_signal, Dataset& events,
                   const Monitor& monitor) {
  const bool has_label = !analysis.truth.empty();
  EventReader source(analysis, EventReader::Levels::both, EventReader::Weight::required, monitor);
  while (const auto chunk = source.next()) {
    source.show_progress();
    if (chunk->usable.empty()) continue;
    if (events.reco.schema.width() == 0)
      events.reco.schema = input_schema(analysis, chunk->objects);
    std::ranges::copy(events.reco.schema.pack(chunk->objects),
                      std::back_inserter(events.reco.values));
    for (const auto event : chunk->usable) events.weights.push_back(chunk->weights[event]);
    if (has_label) {
      const auto& name = analysis.truth[0].name;
      add_labels(name, chunk->objects.columns.at(name), events);
    } else {
      events.truth.values.resize(events.size(), as_signal ? 1 : 0);
    }
  }
  source.summarise();
}

}  // namespace

Dataset labelled_dataset(EventSchema inputs) {
  Dataset events{.reco = {std::move(inputs)}};
  events.truth.schema.add("label", Slot::Kind::number, 1);
  return events;
}

std::vector<std::uint8_t> signal_flags(const Dataset& events) {
  return {events.truth.values.begin(), events.truth.values.end()};
}

std::vector<WeightedRow> class_rows(const Dataset& events, bool signal) {
  auto rows = all_rows(events.weights);
  std::erase_if(rows, [&](const auto& event) { return is_signal(events, event.row) != signal; });
  return rows;
}

Dataset one_class(const Dataset& events, bool signal) {
  Indices rows;
  for (const auto& event : class_rows(events, signal)) rows.push_back(event.row);
  return events.take(rows);
}

void require_both_classes(const Dataset& events, double min_events) {
  for (const bool signal : {true, false}) {
    const auto own = class_rows(events, signal);
    if (own.empty()) {
      throw InputError(
          "all {} usable events are {}, but a tagger needs both classes; check the label and the "
          "selection, or add the files of the {}",
          events.size(), class_name(!signal), class_name(signal));
    }
    if (const double sum = sum_of_weights(own); !(sum > 0)) {
      throw InputError("the weights of the {} add up to {:g}, but must have a positive sum",
                       class_name(signal), sum);
    }
    if (const double effective = effective_events(own); std::round(effective) < min_events) {
      throw InputError("the {} {} events are worth {:.0f} unweighted ones; this needs at least {}",
                       own.size(), class_name(signal), effective, min_events);
    }
  }
}

std::string events_fingerprint(const Dataset& events) {
  return Fingerprint().add(events.reco.values).add(signal_flags(events)).add(events.weights).text();
}

Dataset read_labelled(const Analysis& analysis, const EventSchema* schema, const Monitor& monitor) {
  const auto& [files, weight] = analysis.background;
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
  Dataset events = labelled_dataset(schema != nullptr ? *schema : EventSchema());
  append_events(analysis, true, events, monitor);
  if (files.empty()) return events;
  Analysis background = analysis;
  background.data = background_data(analysis.data, analysis.background);
  in_context("[background]", [&] { append_events(background, false, events, monitor); });
  return events;
}

std::string class_counts(const Dataset& events) {
  const std::size_t signal = std::ranges::count(events.truth.values, 1);
  return formatted("{} signal and {} background", signal, events.size() - signal);
}

std::string labelled_files(const Analysis& analysis) {
  auto files = analysis.data.files;
  std::ranges::copy(analysis.background.files, std::back_inserter(files));
  return join(files.names());
}

std::string leading_events_fingerprint(const Dataset& events) {
  // It takes those of the background, whose shape is what a report judges.
  std::vector<std::size_t> rows;
  for (std::size_t event = 0; event < events.size() && rows.size() < 10; ++event) {
    if (!is_signal(events, event)) rows.push_back(event);
  }
  return leading_events_fingerprint(events.reco.schema, events.reco.take(rows).values);
}

std::map<std::string, std::string> tagger_provenance(const TrainOptions& options,
                                                     const Analysis& analysis,
                                                     const Dataset& events) {
  auto provenance =
      training_provenance(options, analysis, events.size(), leading_events_fingerprint(events));
  provenance["training_files"] = labelled_files(analysis);
  return provenance;
}

}  // namespace unsmear
