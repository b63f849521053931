#include "unsmear/jobs/measurement_input.hpp"

#include <algorithm>

#include "unsmear/jobs/event_source.hpp"
#include "unsmear/jobs/input_checks.hpp"
#include "unsmear/jobs/pairing_check.hpp"
#include "unsmear/mem/likelihood.hpp"

namespace unsmear {
namespace {

Analysis with_nuisance(Analysis analysis, const std::string& value) {
  const auto& nuisance = analysis.measurement.nuisance;
  if (nuisance && nuisance->from.empty()) {
    analysis.definitions.insert(analysis.definitions.begin(), {nuisance->name, value});
  }
  return analysis;
}

}  // namespace

Analysis with_drawn_nuisance(Analysis analysis) {
  return with_nuisance(std::move(analysis), formatted("{} * (2 * {} - 1)", nuisance_limit,
                                                      quote_name(BoundReader::random_column)));
}

Analysis as_recorded(Analysis analysis) { return with_nuisance(std::move(analysis), "0"); }

SimulatedEvents read_simulated(Analysis analysis, const Topology* topology, std::size_t most,
                               const Monitor& monitor) {
  if (!analysis.data.truth_files.empty()) {
    throw InputError("a measurement needs truth and reco in one tree, with the failed events too");
  }
  const auto particles = analysis.truth;
  const auto& [theory, parameters, nuisance, background, fit] = analysis.measurement;
  const auto add_number = [&](const ObjectSpec& number) {
    if (std::ranges::count(analysis.truth, number.name, &ObjectSpec::name) +
            std::ranges::count(analysis.reco, number.name, &ObjectSpec::name) >
        0) {
      throw InputError("'{}' names both a parameter and something else", number.name);
    }
    analysis.truth.push_back(number);
  };
  for (const auto& parameter : parameters) {
    add_number({.name = parameter.name, .from = parameter.from, .range = parameter.range});
  }
  if (nuisance) {
    add_number(
        {.name = nuisance->name, .from = nuisance->from.empty() ? nuisance->name : nuisance->from});
  }

  EventSource all(analysis, EventSource::Sides::truth, EventSource::Weight::required, monitor);
  EventSource selected(analysis, EventSource::Sides::both, EventSource::Weight::required, monitor);
  SimulatedEvents events;
  Batch truth, reco;
  while (events.selected.size() < most) {
    const std::size_t count =
        std::clamp<std::size_t>(most - events.selected.size(), 1000, chunk_events);
    const auto chunk = all.next(count), passing = selected.next(count);
    if (!chunk) break;
    Indices kept;
    for (const auto event : chunk->usable) {
      if (passing->flags[event] == 0 && events.selected.size() < most) {
        kept.push_back(kept.size());
        events.selected.push_back(events.size());
      }
      events.weights.push_back(chunk->weights[event]);
    }
    truth.append(chunk->objects);
    reco.append(passing->objects.take(kept));
    all.show_progress();
  }
  selected.summarise();

  events.truth_side = topology != nullptr ? topology->truth : Side::fitting(particles, truth);
  events.reco_side = topology != nullptr ? topology->reco : Side::fitting(analysis.reco, reco);
  events.truth_rows = events.truth_side.pack(truth);
  events.reco_rows = events.reco_side.pack(reco);
  const auto values_of = [&](const std::string& name) -> const std::vector<double>& {
    const auto& values = truth.columns.at(name).values;
    if (values.size() != events.size())
      throw InputError("'{}' must be one number for each event", name);
    return values;
  };
  for (std::size_t e = 0; e < events.size(); ++e) {
    for (const auto& parameter : parameters)
      events.parameters.push_back(values_of(parameter.name)[e]);
    events.nuisances.push_back(nuisance ? values_of(nuisance->name)[e] : 0);
  }
  PairedSample pairs{events.truth_side, events.reco_side};
  for (std::size_t i = 0; i < events.selected.size(); ++i) {
    pairs.add(events.truth(events.selected[i]).data(), events.reco(i), 1);
  }
  if (!analysis.data.unit) check_unit(pairs);
  check_pairing(analysis, pairs);
  return events;
}

}  // namespace unsmear
