#include "unsmear/tag/labelled_events.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/fingerprint.hpp"

namespace unsmear {

std::vector<double> LabelledEvents::column(std::size_t place) const {
  std::vector<double> values(size());
  for (std::size_t event = 0; event < size(); ++event) {
    values[event] = rows[event * side.width() + place];
  }
  return values;
}

std::vector<WeightedRow> LabelledEvents::of_class(bool signal) const {
  std::vector<WeightedRow> own;
  for (std::size_t event = 0; event < size(); ++event) {
    if ((is_signal[event] != 0) == signal) own.push_back({event, weights[event]});
  }
  return own;
}

LabelledEvents LabelledEvents::take(std::span<const std::size_t> events) const {
  LabelledEvents part{side};
  for (const auto event : events) {
    std::copy_n(&rows[event * side.width()], side.width(), std::back_inserter(part.rows));
    part.is_signal.push_back(is_signal[event]);
    part.weights.push_back(weights[event]);
  }
  return part;
}

LabelledEvents LabelledEvents::one_class(bool signal) const {
  std::vector<std::size_t> events;
  for (const auto& event : of_class(signal)) events.push_back(event.row);
  return take(events);
}

void LabelledEvents::require_both_classes(double fewest) const {
  for (const bool signal : {true, false}) {
    const auto own = of_class(signal);
    if (own.empty()) {
      throw InputError(
          "all {} usable events are {}, but a tagger needs both classes; check the label and the "
          "selection, or add the files of the {}",
          size(), class_name(!signal), class_name(signal));
    }
    if (const double sum = sum_of_weights(own); !(sum > 0)) {
      throw InputError("the weights of the {} add up to {:g}, but must have a positive sum",
                       class_name(signal), sum);
    }
    if (const double events = effective_events(own); std::round(events) < fewest) {
      throw InputError("the {} {} events are worth {:.0f} unweighted ones; this needs at least {}",
                       own.size(), class_name(signal), events, fewest);
    }
  }
}

std::string LabelledEvents::fingerprint() const {
  return Fingerprint().add(rows).add(is_signal).add(weights).text();
}

}  // namespace unsmear
