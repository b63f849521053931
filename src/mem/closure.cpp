#include "unsmear/mem/closure.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/log_terms.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/events/expression.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/stats/band.hpp"
#include "unsmear/stats/binning.hpp"

namespace unsmear {
namespace {

std::vector<std::string> reco_observables(const Topology& topology) {
  std::vector<std::string> texts, everything;
  std::vector<std::vector<std::string>> products(topology.nodes());
  for (std::size_t g = 0; g < topology.groups.size(); ++g) {
    const auto& group = topology.groups[g];
    const auto& name = topology.reco.slots()[g].name;
    if (group.fewest < group.most) texts.push_back(formatted("count({})", name));
    for (std::size_t i = 0; i < std::min(group.fewest + 1, group.most); ++i) {
      const auto object = group.is_collection ? formatted("{}[{}]", name, i) : name;
      texts.insert(texts.end(), {"pt(" + object + ")", "eta(" + object + ")"});
      if (i < group.fewest) everything.push_back(object);
      if (!group.is_collection && !group.sources.empty())
        products[group.sources[0]].push_back(name);
    }
  }
  products.push_back(everything);
  for (const auto& names : products) {
    if (names.size() < 2) continue;
    const bool is_new = std::ranges::count(texts, "mass(" + join(names, " + ") + ")") == 0;
    for (const char* function : {"mass", "pt"}) {
      if (is_new) texts.push_back(formatted("{}({})", function, join(names, " + ")));
    }
  }
  return texts;
}

std::vector<SliceMask> parameter_slices(const Analysis& analysis, const SimulatedEvents& events) {
  std::vector<SliceMask> slices;
  const auto& parameters = analysis.measurement.parameters;
  const auto rows = all_rows(events.selected_weights());
  for (std::size_t d = 0; d < parameters.size(); ++d) {
    std::vector<double> values;
    for (const auto e : events.selected) values.push_back(events.parameters_of(e)[d]);
    auto cuts = equal_population_cuts({values, rows}, parameters.size() == 1 ? 4 : 2);
    if (cuts.empty()) continue;
    cuts.push_back(INFINITY);
    for (std::size_t bin = 0; bin < cuts.size(); ++bin) {
      SliceMask& slice = slices.emplace_back();
      double low = INFINITY, high = -INFINITY;
      for (const double value : values) {
        slice.inside.push_back(value < cuts[bin] && (bin == 0 || value >= cuts[bin - 1]) ? 1 : 0);
        if (slice.inside.back() == 0) continue;
        low = std::min(low, value);
        high = std::max(high, value);
      }
      slice.name = low == high
                       ? formatted("{} = {:g}", parameters[d].name, low)
                       : formatted("{} from {:.3g} to {:.3g}", parameters[d].name, low, high);
    }
  }
  return slices;
}

/// `samples` reco rows for each selected event.
std::vector<double> fold(const Topology& topology, const Transfer& transfer,
                         const SimulatedEvents& events, std::span<const Hard> hard,
                         std::size_t samples, std::uint64_t seed) {
  const std::size_t total = events.selected.size() * samples, width = topology.reco.width();
  std::vector<double> rows(total * width);
  transfer.sample_in_parallel(
      topology, total,
      [&](std::size_t i) {
        return std::pair(hard[events.selected[i / samples]],
                         Random(seed).keyed(i / samples).keyed(i % samples));
      },
      [&](std::size_t i, const Observed& event) { topology.write_row(event, &rows[i * width]); });
  return rows;
}

void draw_hard(const Coordinates& c, const Flow& flow, std::span<const double> reco_row,
               Random random, std::span<double> truth_row) {
  constexpr int most_draws = 200;
  std::vector<float> conditions(c.conditions.size()), point(c.targets.size());
  std::vector<double> origins(point.size());
  c.condition(reco_row.data(), conditions.data());
  c.origins(reco_row.data(), origins.data());
  for (int draw = 0; draw < most_draws; ++draw) {
    draw_normal({&random, 1}, point);
    flow.map(Direction::to_data, conditions, 1, point);
    if (c.decode(point.data(), reco_row.data(), origins.data(), truth_row.data())) return;
  }
  std::ranges::fill(truth_row, NAN);
}

}  // namespace

UnfoldedSample transfer_closure(const MeasurementModel& model, const SimulatedEvents& events,
                                std::size_t samples, std::uint64_t seed, const Monitor& monitor) {
  const Topology& topology = model.topology;
  UnfoldedSample result{.samples_per_event = samples,
                        .slices = parameter_slices(model.analysis, events)};
  // The simulated objects as the transfer sees them: massless, and by falling pT.
  std::vector<double> simulated(events.reco_rows.size());
  for (std::size_t i = 0; i < events.selected.size(); ++i) {
    const auto event = topology.observe(events.reco(i));
    topology.write_row(event, &simulated[i * topology.reco.width()]);
    result.weights.push_back(topology.admits(event) ? events.weights[events.selected[i]] : 0);
  }
  for (const auto& text : reco_observables(topology)) {
    result.observables.push_back(
        {text, text, has_momentum_unit(parse_expression(text)) ? "GeV" : ""});
  }
  const auto evaluate_all = [&](const std::vector<double>& rows, const auto& store) {
    monitor.stop_if_cancelled();
    const Batch objects = topology.reco.unpack(rows);
    for (auto& values : result.observables) {
      store(values, evaluate_numbers(parse_expression(values.expression), objects));
    }
  };

  const HardEvents hard(topology, events.truth_rows, events.nuisances);
  evaluate_all(simulated, [](auto& values, const auto& numbers) { values.truth = numbers; });
  evaluate_all(fold(topology, model.transfer, events, hard.events, samples, seed),
               [](auto& values, const auto& numbers) { values.samples = numbers; });
  for (std::size_t network = 0; network < sampled_networks && model.is_bayesian(); ++network) {
    evaluate_all(fold(topology, model.transfer.sampled(Random(seed).keyed(network)), events,
                      hard.events, samples_of_each_network(samples), seed),
                 [](auto& values, const auto& numbers) {
                   values.networks.emplace_back(numbers.begin(), numbers.end());
                 });
  }
  return result;
}

UnfoldedRows unfolding_closure(const MeasurementModel& model, const Assignments& assignments,
                               const SimulatedEvents& events, std::size_t samples,
                               std::uint64_t seed) {
  const Coordinates& c = model.proposal.unfolding.coordinates;
  const Flow& flow = model.proposal.unfolding.flow;
  const std::size_t count = events.selected.size(), width = c.truth.width();
  std::vector<Flow> networks;
  for (std::size_t network = 0; network < sampled_networks && flow.is_bayesian(); ++network) {
    networks.push_back(flow.sampled(Random(seed).keyed(network)));
  }
  UnfoldedRows result{std::vector<double>(count * c.reco.width()),
                      std::vector<double>(count * samples * width, NAN),
                      std::vector(networks.size(), std::vector<double>(count * width, NAN))};
  parallel_for(count, [&](std::size_t i) {
    const auto event = model.topology.observe(events.reco(i));
    if (!model.topology.admits(event)) return;
    const auto parameters = events.parameters_of(events.selected[i]);
    const double nuisance = events.nuisances[events.selected[i]];
    const auto ranked = model.proposal.rank(assignments, event, parameters);
    std::vector<double> terms;
    terms.reserve(ranked.size());
    for (const auto& one : ranked) terms.push_back(std::log(one.probability));
    std::ranges::copy(assignments.row(event, ranked[0].assignment, parameters, nuisance),
                      &result.reco[i * c.reco.width()]);
    for (std::size_t k = 0; k < samples; ++k) {
      Random random = Random(seed).keyed(i).keyed(k);
      const auto row = assignments.row(event, ranked[draw_index(terms, random)].assignment,
                                       parameters, nuisance);
      draw_hard(c, flow, row, random,
                std::span(result.samples).subspan((i * samples + k) * width, width));
      for (std::size_t n = 0; n < networks.size() && k == 0; ++n) {
        draw_hard(c, networks[n], row, random,
                  std::span(result.networks[n]).subspan(i * width, width));
      }
    }
  });
  return result;
}

}  // namespace unsmear
