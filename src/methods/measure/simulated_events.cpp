#include "unsmear/measure/simulated_events.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/quantile.hpp"
#include "unsmear/dataset/corrupt_events.hpp"
#include "unsmear/dataset/event_reader.hpp"
#include "unsmear/dataset/input_checks.hpp"

namespace unsmear {
namespace {

MeasurementAnalysis with_nuisance(MeasurementAnalysis analysis, const std::string& value) {
  const auto& nuisance = analysis.measurement.nuisance;
  if (nuisance && nuisance->from.empty()) {
    analysis.definitions.insert(analysis.definitions.begin(), {nuisance->name, value});
  }
  return analysis;
}

}  // namespace

EventSchema parameter_schema(const MeasurementSpec& spec) {
  EventSchema schema;
  for (const auto& parameter : spec.parameters) schema.add(parameter.name, Slot::Kind::number, 1);
  if (spec.nuisance) schema.add(spec.nuisance->name, Slot::Kind::number, 1);
  return schema;
}

std::vector<double> nuisances_of(const MeasurementSpec& spec, const Dataset& events) {
  return spec.nuisance ? events.parameters.column(spec.parameters.size()) : std::vector{0.0};
}

MeasurementAnalysis with_drawn_nuisance(MeasurementAnalysis analysis) {
  return with_nuisance(std::move(analysis), formatted("{} * (2 * {} - 1)", nuisance_limit,
                                                      quote_name(BoundReader::random_column)));
}

MeasurementAnalysis as_recorded(MeasurementAnalysis analysis) {
  return with_nuisance(std::move(analysis), "0");
}

Dataset read_simulated(MeasurementAnalysis analysis, const Topology* topology,
                       std::size_t max_selected, const Monitor& monitor) {
  if (!analysis.data.truth_files.empty()) {
    throw InputError("a measurement needs truth and reco in one tree, with the failed events too");
  }
  const auto particles = analysis.truth;
  const auto& [theory, parameters, nuisance, fit] = analysis.measurement;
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

  EventReader all(analysis, EventReader::Levels::sampled, EventReader::Weight::required, monitor);
  EventReader selected(analysis, EventReader::Levels::both, EventReader::Weight::required, monitor);
  Dataset events{.parameters = {parameter_schema(analysis.measurement)}};
  Batch truth, reco;
  while (events.truth_of.size() < max_selected) {
    const std::size_t count =
        std::clamp<std::size_t>(max_selected - events.truth_of.size(), 1000, chunk_events);
    const auto chunk = all.next(count), passing = selected.next(count);
    if (!chunk) break;
    Indices kept;
    for (const auto event : chunk->usable) {
      if (passing->flags[event] == 0 && events.truth_of.size() < max_selected) {
        kept.push_back(kept.size());
        events.truth_of.push_back(events.size());
      }
      events.weights.push_back(chunk->weights[event]);
    }
    truth.append(chunk->objects);
    reco.append(passing->objects.take(kept));
    all.show_progress();
  }
  selected.summarise("they count as failing the selection, unless it is their truth that does");

  events.truth.schema =
      topology != nullptr ? topology->truth : EventSchema::fitting(analysis, particles, truth);
  events.reco.schema =
      topology != nullptr ? topology->reco : EventSchema::fitting(analysis, analysis.reco, reco);
  events.truth.values = events.truth.schema.pack(truth);
  events.reco.values = events.reco.schema.pack(reco);
  events.parameters.values.resize(events.size() * events.parameters.width());
  for (const auto& slot : events.parameters.schema.slots()) {
    const auto& values = truth.columns.at(slot.name).values;
    if (values.size() != events.size())
      throw InputError("'{}' must be one number for each event", slot.name);
    for (std::size_t e = 0; e < events.size(); ++e) events.parameters[e][slot.offset] = values[e];
  }
  auto pairs = selected_events(events);
  std::ranges::fill(pairs.weights, 1);
  if (!analysis.data.unit) check_unit(pairs);
  check_pairing(analysis, pairs);
  return events;
}

void set_corrupt_aside(Dataset& events, const Analysis& analysis, const Monitor& monitor) {
  // The search needs tables that match, so a failed event gets a reco row without objects.
  EventTable padded{events.reco.schema, std::vector<double>(events.size() * events.reco.width())};
  for (std::size_t i = 0; i < events.truth_of.size(); ++i) {
    std::ranges::copy(events.reco.rows(i), padded[events.truth_of[i]]);
  }
  events.reco = std::move(padded);
  CorruptEvents corrupt(analysis, events);
  Indices kept, selected;
  for (std::size_t e = 0; e < events.size(); ++e) {
    if (corrupt.sets_aside(events, e)) continue;
    if (std::ranges::binary_search(events.truth_of, e)) selected.push_back(kept.size());
    kept.push_back(e);
  }
  if (const auto note = corrupt.note()) monitor.warn(*note);
  events = events.take(kept);
  events.reco = events.reco.take(selected);
  events.truth_of = std::move(selected);
}

std::vector<double> put_on_shell(EventTable& truth) {
  const auto& slots = truth.schema.slots();
  std::vector<double> values(truth.size()), masses;
  for (std::size_t e = 0; e < values.size(); ++e) {
    FourVector total;
    for (const auto& slot : slots) total += slot.particle(truth[e]);
    values[e] = total.pt();
    const FourVector balanced =
        slots.back().particle(truth[e]) - FourVector{0, total.px, total.py, 0};
    balanced.store(truth[e] + slots.back().offset);
  }
  if (const double pt = quantile(values, 0.9); pt > 0.5) {
    throw InputError(
        "the particles of [truth] have a total pT of up to {:.3g} GeV; a leading-order matrix "
        "element needs all outgoing particles of the hard process, before any radiation",
        pt);
  }
  for (const auto& slot : slots) {
    for (std::size_t e = 0; e < values.size(); ++e) values[e] = slot.particle(truth[e]).mass2();
    const double low = quantile(values, 0.25), high = quantile(values, 0.75);
    const double mass = std::sqrt(std::max(median(values), 0.0));
    // Room for rounding, and for the flavours of a light quark.
    if (high - low > 30 + 0.002 * mass * mass) {
      throw InputError(
          "the mass of truth.{} varies (its quartiles are {:.4g} and {:.4g} GeV), but a matrix "
          "element needs particles on shell; name its decay products, or give it a fixed mass",
          slot.name, std::sqrt(std::max(low, 0.0)), std::sqrt(high));
    }
    masses.push_back(mass < 1 ? 0 : mass);
    for (std::size_t e = 0; e < values.size(); ++e) {
      FourVector::on_shell(slot.particle(truth[e]).momentum(), masses.back())
          .store(truth[e] + slot.offset);
    }
  }
  return masses;
}

Dataset selected_events(const Dataset& events) {
  Dataset selected{.truth = events.truth.take(events.truth_of),
                   .reco = events.reco,
                   .parameters = events.parameters.take(events.truth_of)};
  for (const auto e : events.truth_of) {
    selected.weights.push_back(events.weights[e]);
    selected.reco.keys.push_back((1ULL << 60) + e);
  }
  return selected;
}

}  // namespace unsmear
