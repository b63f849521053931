#include "unsmear/measure/checks/flow_closure.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/log_terms.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/expr/expression.hpp"
#include "unsmear/measure/simulated_events.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/stats/band.hpp"
#include "unsmear/stats/binning.hpp"
#include "unsmear/unfold/observables.hpp"

namespace unsmear {
namespace {

std::vector<std::string> reco_observables(const Topology& topology) {
  std::vector<std::string> texts, everything;
  std::vector<std::vector<std::string>> products(topology.nodes());
  for (std::size_t g = 0; g < topology.groups.size(); ++g) {
    const auto& group = topology.groups[g];
    const auto& name = topology.slot_of(g).name;
    if (group.min_objects < group.max_objects) texts.push_back(formatted("count({})", name));
    for (std::size_t i = 0; i < std::min(group.min_objects + 1, group.max_objects); ++i) {
      const auto object = group.is_collection ? formatted("{}[{}]", name, i) : name;
      texts.insert(texts.end(), {"pt(" + object + ")", "eta(" + object + ")"});
      for (const auto& attribute : topology.slot_of(g).attributes)
        texts.push_back(attribute_name(name, attribute) +
                        (group.is_collection ? formatted("[{}]", i) : ""));
      if (i < group.min_objects) everything.push_back(object);
      if (!group.is_collection && !group.nodes.empty()) products[group.nodes[0]].push_back(name);
    }
  }
  if (topology.missing) {
    const auto& name = topology.reco.slots()[topology.missing->slot].name;
    texts.push_back("pt(" + name + ")");
    for (const auto& object : everything)
      texts.push_back(formatted("delta_phi({}, {})", name, object));
    if (!everything.empty())
      texts.push_back(formatted("pt({} + {})", name, join(everything, " + ")));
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

std::vector<SliceMask> parameter_slices(const MeasurementAnalysis& analysis,
                                        const Dataset& events) {
  std::vector<SliceMask> slices;
  const auto& parameters = analysis.measurement.parameters;
  const auto rows = all_rows(events.weights);
  for (std::size_t d = 0; d < parameters.size(); ++d) {
    const auto values = events.parameters.column(d);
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

/// Returns `samples` reco rows for each parton event.
std::vector<double> fold(const Topology& topology, const Transfer& transfer,
                         std::span<const PartonEvent> partons, std::size_t samples,
                         std::uint64_t seed) {
  const std::size_t total = partons.size() * samples, width = topology.reco.width();
  std::vector<double> rows(total * width);
  transfer.sample_in_parallel(
      topology, total,
      [&](std::size_t i) {
        return std::pair(partons[i / samples], Random(seed).keyed(i / samples).keyed(i % samples));
      },
      [&](std::size_t i, const RecoEvent& event) { topology.write_row(event, &rows[i * width]); });
  return rows;
}

void draw_partons(const Coordinates& c, const Flow& flow, std::span<const double> reco_row,
                  Random random, double* truth_row) {
  constexpr int max_draws = 200;
  std::vector<float> conditions(c.conditions.size()), point(c.targets.size());
  std::vector<double> origins(point.size());
  c.condition(reco_row.data(), conditions.data());
  c.origins(reco_row.data(), origins.data());
  for (int draw = 0; draw < max_draws; ++draw) {
    draw_normal({&random, 1}, point);
    flow.map(Direction::to_data, conditions, 1, point);
    if (c.decode(point.data(), reco_row.data(), origins.data(), truth_row)) return;
  }
  std::fill_n(truth_row, c.sampled.width(), NAN);
}

}  // namespace

UnfoldedSample transfer_closure(const MeasurementModel& model, const Dataset& events,
                                std::size_t samples, std::uint64_t seed, const Monitor& monitor) {
  const Topology& topology = model.topology;
  UnfoldedSample result{.samples_per_event = samples,
                        .slices = parameter_slices(model.analysis, events)};
  // The simulated objects as the transfer sees them: massless, and by falling pT.
  std::vector<double> simulated(events.reco.values.size());
  for (std::size_t i = 0; i < events.size(); ++i) {
    const auto event = topology.reco_event(events.reco[i]);
    topology.write_row(event, &simulated[i * topology.reco.width()]);
    result.weights.push_back(topology.admits(event) ? events.weights[i] : 0);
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

  const PartonEvents partons(topology, events.truth.values,
                             nuisances_of(model.analysis.measurement, events));
  evaluate_all(simulated, [](auto& values, const auto& numbers) { values.truth = numbers; });
  evaluate_all(fold(topology, model.transfer, partons.events, samples, seed),
               [](auto& values, const auto& numbers) { values.samples = numbers; });
  for (std::size_t network = 0; network < sampled_networks && model.is_bayesian(); ++network) {
    evaluate_all(fold(topology, model.transfer.sampled(Random(seed).keyed(network)), partons.events,
                      samples_of_each_network(samples), seed),
                 [](auto& values, const auto& numbers) {
                   values.networks.emplace_back(numbers.begin(), numbers.end());
                 });
  }
  return result;
}

UnfoldedSample unfolding_closure(const MeasurementModel& model, const MeasurementAnalysis& analysis,
                                 const Dataset& events, std::size_t samples, std::uint64_t seed) {
  const Coordinates& c = model.proposal.unfolding.coordinates;
  const Flow& flow = model.proposal.unfolding.flow;
  const Assignments assignments(analysis, model.topology);
  const Observables observables(assignments.analysis(), c);
  const std::size_t count = events.size(), width = c.sampled.width();
  std::vector<Flow> networks;
  for (std::size_t network = 0; network < sampled_networks && flow.is_bayesian(); ++network) {
    networks.push_back(flow.sampled(Random(seed).keyed(network)));
  }
  UnfoldedSample result{samples, std::vector<double>(count), observables.blank()};
  // Each event has its reco row under the likeliest assignment, `samples` truth rows, and one more
  // from each sampled network, with the same random numbers as the first.
  std::vector<double> reco(count * c.given.width()), drawn(count * samples * width, NAN);
  std::vector of_networks(networks.size(), std::vector<double>(count * width, NAN));
  parallel_for(count, [&](std::size_t i) {
    const auto event = model.topology.reco_event(events.reco[i]);
    if (!model.topology.admits(event)) return;
    result.weights[i] = events.weights[i];
    const auto parameters = events.parameters.rows(i);
    const auto ranked = model.proposal.rank(assignments, event);
    std::vector<double> terms(ranked.size());
    for (std::size_t k = 0; k < terms.size(); ++k) terms[k] = std::log(ranked[k].probability);
    std::ranges::copy(assignments.row(event, ranked[0].assignment, parameters),
                      &reco[i * c.given.width()]);
    for (std::size_t k = 0; k < samples; ++k) {
      Random random = Random(seed).keyed(i).keyed(k);
      const auto row =
          assignments.row(event, ranked[draw_index(terms, random)].assignment, parameters);
      draw_partons(c, flow, row, random, &drawn[(i * samples + k) * width]);
      for (std::size_t n = 0; n < networks.size() && k == 0; ++n) {
        draw_partons(c, networks[n], row, random, &of_networks[n][i * width]);
      }
    }
  });
  observables.append(events.truth.values, reco, drawn, result.observables);
  for (std::size_t n = 0; n < networks.size(); ++n) {
    observables.append_network(of_networks[n], n, result.observables);
  }
  return result;
}

}  // namespace unsmear
