#include "unsmear/unfold/observables.hpp"

#include <algorithm>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/unfold/multiplicities.hpp"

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

Observables::Observables(const Analysis& analysis, const Coordinates& coordinates)
    : analysis_(analysis),
      coordinates_(coordinates),
      process_(analysis, coordinates.truth, coordinates.reco),
      of_truth_(analysis, analysis.truth),
      of_reco_(analysis, analysis.reco) {
  const auto trial = truth_objects(std::vector(coordinates.truth.width(), 1.0));
  for (const auto& [name, text] : analysis.observables) {
    in_context("observables." + name + " (of truth objects and resonances)", [&] {
      add(name, text, true);
      evaluate_numbers(expressions_.back(), trial);
    });
  }
  std::ignore = slices(std::vector(coordinates.reco.width(), 2.0));
  add_basic();
}

void Observables::add(const std::string& name, const std::string& text, bool from_card) {
  auto expression = of_truth_.bind(text);
  const auto is_same = [&](const Expression& other) { return are_same(expression, other); };
  if (!from_card && std::ranges::any_of(expressions_, is_same)) return;
  expressions_.push_back(std::move(expression));
  blank_.push_back({name, text, has_momentum_unit(expressions_.back()) ? "GeV" : "", from_card});
}

void Observables::add_basic() {
  const auto& chart = coordinates_.chart;
  const auto basic = [&](const std::string& text) { add(text, text, false); };
  const auto has_step = [&](ChartStep::Kind kind, std::size_t node) {
    return std::ranges::any_of(
        chart.steps, [&](const ChartStep& step) { return step.kind == kind && step.node == node; });
  };
  const bool is_balanced = std::ranges::any_of(chart.steps, [](const ChartStep& step) {
    return step.kind == ChartStep::Kind::recoil || step.kind == ChartStep::Kind::balance;
  });
  // What a constraint fixes is only rounding in the truth, and is not compared.
  for (std::size_t i = 0; i < process_.nodes.size(); ++i) {
    const auto& name = process_.nodes[i].name;
    const bool is_particle = i < chart.particles.size();
    const bool at_rest = process_.roots == Indices{i} && is_balanced;
    if (!has_step(ChartStep::Kind::fixed_mass, i)) basic(formatted("mass({})", name));
    if (!at_rest) basic(formatted("pt({})", name));
    basic(formatted("{}({})", is_particle && !at_rest ? "eta" : "rapidity", name));
    if (is_particle && !at_rest) basic(formatted("phi({})", name));
  }
  std::vector<std::string> roots;
  for (const auto root : process_.roots) roots.push_back(process_.nodes[root].name);
  if (roots.size() > 1) basic(formatted("mass({})", join(roots, " + ")));

  for (const auto& slot : coordinates_.truth.slots()) {
    if (slot.kind == Slot::Kind::number) basic(slot.name);
    for (std::size_t i = 0; slot.kind == Slot::Kind::numbers && i < slot.size; ++i) {
      basic(formatted("{}[{}]", slot.name, i));
    }
  }
}

Batch Observables::truth_objects(std::span<const double> rows) const {
  Batch objects = coordinates_.truth.unpack(rows);
  for (const auto& node : process_.nodes) {
    if (node.daughters.empty()) continue;
    Indices offsets;
    for (const auto particle : node.particles) offsets.push_back(process_.offsets[particle]);
    objects.columns[node.name] = sums_at(offsets, rows, coordinates_.truth.width());
  }
  return objects;
}

Batch Observables::reco_counterparts(std::span<const double> rows) const {
  const Batch objects = coordinates_.reco.unpack(rows);
  Batch counterparts{.events = objects.events};
  for (const auto& node : process_.nodes) {
    if (!node.measured_by.empty()) {
      counterparts.columns[node.name] = sums_at(node.measured_by, rows, coordinates_.reco.width());
    }
  }
  for (const auto& object : analysis_.reco) {
    if (!coordinates_.reco.slot(object.name).has_particles() && !object.measures.empty()) {
      counterparts.columns[object.measures[0]] = objects.columns.at(object.name);
    }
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
  append_all(truth_objects(truth), &ObservableValues::truth);
  append_all(reco_counterparts(reco), &ObservableValues::reco);
  append_all(truth_objects(samples), &ObservableValues::samples);
}

void Observables::append_network(std::span<const double> samples, std::size_t network,
                                 std::vector<ObservableValues>& values) const {
  const Batch objects = truth_objects(samples);
  for (std::size_t i = 0; i < expressions_.size(); ++i) {
    auto& networks = values[i].networks;
    if (networks.size() <= network) networks.resize(network + 1);
    const auto more = evaluate_numbers(expressions_[i], objects);
    networks[network].insert(networks[network].end(), more.begin(), more.end());
  }
}

std::vector<SliceMask> Observables::slices(std::span<const double> reco) const {
  const Batch objects = coordinates_.reco.unpack(reco);
  std::vector<SliceMask> masks;
  auto all = analysis_.slices;
  for (auto& slice : multiplicity_slices(coordinates_.reco, reco)) {
    if (std::ranges::none_of(analysis_.slices, [&](const NamedExpression& own) {
          return own.name == slice.name || own.text == slice.text;
        })) {
      all.push_back(std::move(slice));
    }
  }
  for (const auto& [name, text] : all) {
    // A cut on the truth would select on what is being tested, and no posterior could close in it.
    const auto values = in_context("slices." + name + " (of reco objects)",
                                   [&] { return evaluate_numbers(of_reco_.bind(text), objects); });
    auto& mask = masks.emplace_back(name, text);
    std::ranges::transform(values, std::back_inserter(mask.inside), is_true);
  }
  return masks;
}

}  // namespace unsmear
