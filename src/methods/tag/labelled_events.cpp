#include "unsmear/tag/labelled_events.hpp"

#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/fingerprint.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {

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

}  // namespace unsmear
