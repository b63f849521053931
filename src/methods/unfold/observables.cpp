#include "unsmear/unfold/observables.hpp"

#include <algorithm>
#include <map>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/unfold/helicity_angles.hpp"

namespace unsmear {
namespace {

Column sums_at(const Indices& offsets, std::span<const double> rows, std::size_t width) {
  Column column{.values = std::vector<double>(rows.size() / width * 4), .width = 4};
  for (std::size_t e = 0; e < column.items(); ++e) {
    sum_at(offsets, &rows[e * width]).store(&column.values[4 * e]);
  }
  return column;
}

}  // namespace

Observables::Observables(const Analysis& analysis, const Coordinates& coordinates, Basic basic)
    : analysis_(analysis),
      coordinates_(coordinates),
      process_(analysis, coordinates.sampled, coordinates.given),
      sampled_binder_(analysis, analysis.sampled()),
      given_binder_(analysis, analysis.given()) {
  const auto probe = sampled_objects(std::vector(coordinates.sampled.width(), 1.0));
  for (const auto& [name, text] : analysis.observables) {
    in_context("observables." + name + " (of truth objects and resonances)", [&] {
      add(name, text, true);
      evaluate_numbers(expressions_.back(), probe);
    });
  }
  std::ignore = slices(std::vector(coordinates.given.width(), 2.0));
  add_basic(basic);
}

void Observables::add(const std::string& name, const std::string& text, bool from_card) {
  auto expression = sampled_binder_.bind(text);
  const auto is_same = [&](const Expression& other) { return are_same(expression, other); };
  if (!from_card && std::ranges::any_of(expressions_, is_same)) return;
  expressions_.push_back(std::move(expression));
  blank_.push_back({name, text, has_momentum_unit(expressions_.back()) ? "GeV" : "", from_card});
}

void Observables::add_basic(Basic which) {
  const auto& mapping = coordinates_.mapping;
  const auto basic = [&](const std::string& text) { add(text, text, false); };
  // What a constraint fixes is only rounding in the truth, and is not compared.
  for (std::size_t i = 0; i < process_.nodes.size(); ++i) {
    const auto& name = process_.nodes[i].name;
    const bool is_particle = i < mapping.particles.size();
    const bool at_rest = process_.roots == Indices{i} && mapping.conserves_pt();
    if (!mapping.fixed_mass(i)) basic(formatted("mass({})", name));
    if (!at_rest) basic(formatted("pt({})", name));
    basic(formatted("{}({})", is_particle && !at_rest ? "eta" : "rapidity", name));
    if (is_particle && !at_rest) basic(formatted("phi({})", name));
  }
  std::vector<std::string> roots;
  for (const auto root : process_.roots) roots.push_back(process_.nodes[root].name);
  if (roots.size() > 1) basic(formatted("mass({})", join(roots, " + ")));

  for (const auto& slot : coordinates_.sampled.slots()) {
    if (slot.kind == Slot::Kind::number) basic(slot.name);
    for (std::size_t i = 0; slot.kind == Slot::Kind::numbers && i < slot.size; ++i) {
      basic(formatted("{}[{}]", slot.name, i));
    }
  }
  if (which == Basic::spectra) return;

  if (roots.size() > 1 && !mapping.conserves_pt()) basic(formatted("pt({})", join(roots, " + ")));
  // A resonance that the card has left out would show in these.
  constexpr std::size_t max_paired = 6;
  for (std::size_t b = 0; b < roots.size() && roots.size() > 2 && roots.size() <= max_paired; ++b) {
    for (std::size_t a = 0; a < b; ++a) basic(formatted("mass({} + {})", roots[a], roots[b]));
  }
  for (const auto& [daughter, resonance, expression] : helicity_angles(process_))
    add(formatted("cos θ({} in {})", daughter, resonance), expression, false);
}

Batch Observables::sampled_objects(std::span<const double> rows) const {
  Batch objects = coordinates_.sampled.unpack(rows);
  for (std::size_t i = process_.offsets.size(); i < process_.nodes.size(); ++i) {
    objects.columns[process_.nodes[i].name] =
        sums_at(process_.offsets_of(i), rows, coordinates_.sampled.width());
  }
  return objects;
}

Batch Observables::given_counterparts(std::span<const double> rows) const {
  const Batch objects = coordinates_.given.unpack(rows);
  Batch counterparts{.events = objects.events};
  // A missing pT is no view of a whole particle, as it lacks pz.
  const auto is_transverse = [&](std::size_t place) {
    return coordinates_.given.slot_at(place).is_transverse;
  };
  for (const auto& node : process_.nodes) {
    if (!node.measured_by.empty() && std::ranges::none_of(node.measured_by, is_transverse)) {
      counterparts.columns[node.name] = sums_at(node.measured_by, rows, coordinates_.given.width());
    }
  }
  for (const auto& object : analysis_.given()) {
    if (coordinates_.given.slot(object.name).has_particles()) continue;
    const auto names = analysis_.counterparts(object);
    if (!names.empty()) counterparts.columns[names[0]] = objects.columns.at(object.name);
  }
  return counterparts;
}

void Observables::append(std::span<const double> truth, std::span<const double> reco,
                         std::span<const double> samples,
                         std::vector<ObservableValues>& values) const {
  const auto append_all = [&](const Batch& objects,
                              std::vector<double> ObservableValues::* member) {
    for (std::size_t i = 0; i < expressions_.size(); ++i) {
      std::vector<std::string> names;
      collect_names(expressions_[i], names);
      if (!std::ranges::all_of(names,
                               [&](const auto& name) { return objects.columns.contains(name); })) {
        continue;
      }
      const auto more = evaluate_numbers(expressions_[i], objects);
      (values[i].*member).insert((values[i].*member).end(), more.begin(), more.end());
    }
  };
  append_all(sampled_objects(truth), &ObservableValues::truth);
  append_all(given_counterparts(reco), &ObservableValues::reco);
  append_all(sampled_objects(samples), &ObservableValues::samples);
}

void Observables::append_network(std::span<const double> samples, std::size_t network,
                                 std::vector<ObservableValues>& values) const {
  const Batch objects = sampled_objects(samples);
  for (std::size_t i = 0; i < expressions_.size(); ++i) {
    auto& networks = values[i].networks;
    if (networks.size() <= network) networks.resize(network + 1);
    const auto more = evaluate_numbers(expressions_[i], objects);
    networks[network].insert(networks[network].end(), more.begin(), more.end());
  }
}

std::vector<std::vector<double>> Observables::of_card(std::span<const double> samples) const {
  std::vector<std::vector<double>> values(analysis_.observables.size());
  if (values.empty()) return values;
  const Batch objects = sampled_objects(samples);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = evaluate_numbers(expressions_[i], objects);
  return values;
}

std::vector<SliceMask> Observables::slices(std::span<const double> reco) const {
  const Batch objects = coordinates_.given.unpack(reco);
  std::vector<SliceMask> masks;
  auto all = analysis_.slices;
  for (auto& slice : multiplicity_slices(coordinates_.given, reco)) {
    if (std::ranges::none_of(analysis_.slices, [&](const NamedExpression& own) {
          return own.name == slice.name || own.text == slice.text;
        })) {
      all.push_back(std::move(slice));
    }
  }
  for (const auto& [name, text] : all) {
    // A cut on the truth would select on what is being tested, and no posterior could close in it.
    const auto values = in_context("slices." + name + " (of reco objects)", [&] {
      return evaluate_numbers(given_binder_.bind(text), objects);
    });
    auto& mask = masks.emplace_back(name, text);
    std::ranges::transform(values, std::back_inserter(mask.inside), is_true);
  }
  return masks;
}

std::vector<NamedExpression> multiplicity_slices(const EventSchema& reco,
                                                 std::span<const double> rows) {
  constexpr std::size_t min_events = 100;
  std::vector<NamedExpression> slices;
  for (const auto& slot : reco.slots()) {
    if (slot.kind != Slot::Kind::collection) continue;
    std::map<std::size_t, std::size_t> events;
    for (std::size_t first = 0; first < rows.size(); first += reco.width()) {
      ++events[slot.objects_in(&rows[first])];
    }
    struct Range {
      std::size_t low, high, events;
    };
    std::vector<Range> ranges;
    std::size_t left = rows.size() / reco.width();
    for (const auto& [size, count] : events) {
      if (ranges.empty() || std::min(ranges.back().events, left) >= min_events) {
        ranges.push_back({size, size, 0});
      }
      ranges.back().high = size;
      ranges.back().events += count;
      left -= count;
    }
    if (ranges.size() < 2) continue;
    for (const auto& [low, high, count] : ranges) {
      if (low == high) {
        slices.push_back(
            {formatted("{} {}", low, slot.name), formatted("count({}) == {}", slot.name, low)});
      } else {
        slices.push_back({formatted("{} to {} {}", low, high, slot.name),
                          formatted("{} <= count({}) <= {}", low, slot.name, high)});
      }
    }
  }
  return slices;
}

}  // namespace unsmear
