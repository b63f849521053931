#include <algorithm>
#include <cmath>

#include "unsmear/jobs/fingerprints.hpp"
#include "unsmear/jobs/integration.hpp"
#include "unsmear/jobs/measurement_input.hpp"
#include "unsmear/jobs/on_device.hpp"
#include "unsmear/jobs/reporting.hpp"
#include "unsmear/mem/closure.hpp"
#include "unsmear/report/measurement_report.hpp"
#include "unsmear/unfold/observables.hpp"

namespace unsmear {
namespace {

UnfoldedSample unfolding_sample(const MeasurementModel& model, const Analysis& analysis,
                                const SimulatedEvents& events, const UnfoldedSample& transfer,
                                std::uint64_t seed) {
  const Assignments assignments(analysis, model.topology);
  const Observables observables(assignments.analysis(), model.proposal.unfolding.coordinates);
  UnfoldedSample sample{transfer.samples_per_event, transfer.weights, observables.blank()};
  const auto rows = unfolding_closure(model, assignments, events, sample.samples_per_event, seed);
  std::vector<double> truth;
  for (const auto e : events.selected)
    std::ranges::copy(events.truth(e), std::back_inserter(truth));
  observables.append(truth, rows.reco, rows.samples, sample.observables);
  for (std::size_t n = 0; n < rows.networks.size(); ++n) {
    observables.append_network(rows.networks[n], n, sample.observables);
  }
  return sample;
}

/// Keeps `most` of the selected events, from all over the file, which may be ordered by parameter.
void thin_out(SimulatedEvents& events, std::size_t most) {
  const std::size_t count = events.selected.size(), width = events.reco_side.width();
  if (count <= most) return;
  Indices selected;
  std::vector<double> rows;
  for (std::size_t k = 0; k < most; ++k) {
    selected.push_back(events.selected[k * count / most]);
    std::copy_n(events.reco(k * count / most), width, std::back_inserter(rows));
  }
  events.selected = std::move(selected);
  events.reco_rows = std::move(rows);
}

/// The selected events at hard level, or as many from all over them as fit into 200 MB. None unless
/// those are more than are `integrated`.
std::optional<EventPool> hard_pool_of(const Likelihood& likelihood, const SimulatedEvents& events,
                                      std::size_t integrated) {
  const std::size_t count = events.selected.size();
  const std::size_t most = std::min(count, 25'000'000 / likelihood.scan().size());
  if (most <= integrated) return std::nullopt;
  EventPool pool(likelihood.scan());
  for (std::size_t k = 0; k < most; ++k) {
    const std::size_t e = events.selected[k * count / most];
    const auto hard = likelihood.hard_level(events.truth(e));
    if (!(events.weights[e] > 0 && std::isfinite(std::ranges::max(hard)))) continue;
    pool.add_hard(hard, events.parameters_of(e), events.weights[e]);
  }
  return pool;
}

/// The points at which the events were simulated, or if those are many, a few among them.
Indices points_to_test(const EventPool& pool) {
  constexpr std::size_t most = 8, spread = 4;
  Indices all = pool.true_points();
  std::ranges::sort(all);
  Indices points;
  std::ranges::unique_copy(all, std::back_inserter(points));
  if (points.size() <= most) return points;
  points.clear();
  for (std::size_t k = 0; k < spread; ++k)
    points.push_back(all[(k + 1) * all.size() / (spread + 2)]);
  points.erase(std::ranges::unique(points).begin(), points.end());
  return points;
}

std::vector<Ensemble> ensembles_of(const Likelihood& likelihood, const SimulatedEvents& events,
                                   std::span<const EventLikelihood> all,
                                   const std::optional<EventPool>& hard_pool, std::size_t size,
                                   std::uint64_t seed, const Monitor& monitor) {
  const std::size_t trials = likelihood.scan().parameters().size() < 3 ? 2000 : 300;
  const auto pool = pool_of(likelihood, events, all);
  std::vector<Ensemble> ensembles;
  for (const auto point : points_to_test(pool)) {
    monitor.stop_if_cancelled();
    auto own = run_pseudo_experiments(pool, point, size, trials, Random(seed));
    add_pool_error(own, pool, point, Random(seed));
    if (hard_pool) refine_bias(own, *hard_pool, point);
    const auto weights = pool.weights_at(point);
    std::vector<std::vector<Profile>> sampled(own.size());
    for (auto v = likelihood.variants().first_network(); v < likelihood.variants().size(); ++v) {
      const auto profiles = expected_profiles(pool_of(likelihood, events, all, v), weights, size);
      for (std::size_t d = 0; d < own.size(); ++d) sampled[d].push_back(profiles[d]);
    }
    for (std::size_t d = 0; d < own.size(); ++d) {
      for (const auto& profile : sampled[d]) own[d].sampled.push_back(profile.curve);
      own[d].training_error = Profile{likelihood.scan().parameters()[d], own[d].reco}.scatter_near(
          own[d].truth, sampled[d]);
      ensembles.push_back(std::move(own[d]));
    }
  }
  return ensembles;
}

}  // namespace

RenderedReport report_measurement(const GivenModel& given, const ReportOptions& options,
                                  const Analysis& analysis, ReportContext& context,
                                  const Monitor& monitor) {
  const auto model = on_device(given.as<MeasurementModel>(), options.run);
  const auto& spec = analysis.measurement;
  const HardProcess process(spec.theory, spec.parameters, options.plugin);
  auto events = read_simulated(analysis, &model.topology, options.sampled_events(), monitor);
  context.title = "Measuring with " + options.model.filename().string();
  describe_test(options, analysis, model.provenance, events.selected.size(), context);
  warn_if_trained_on(leading_events_fingerprint(events.truth_side, events.truth_rows),
                     model.provenance, monitor);
  context.facts.emplace_back("Matrix element", process.name());
  events.put_on_shell();

  const std::uint64_t seed = options.run.seed.value_or(1);
  const Likelihood likelihood(model, process, spec.fit, seed, monitor);
  MeasurementValidation validation{.integration = {spec.fit.precision}};
  {
    const auto transfer = transfer_closure(model, events, options.samples, seed, monitor);
    validation.transfer = validate(transfer);
    validation.transfer.names = {.truth = "Simulation", .samples = "Transfer"};
    validation.unfolding = validate(unfolding_sample(model, analysis, events, transfer, seed));
  }

  const auto hard_pool = hard_pool_of(likelihood, events, options.integrals);
  thin_out(events, options.integrals);
  EventsToIntegrate chosen;
  chosen.add_simulated(events);
  const auto all = integrate_events(likelihood, chosen, monitor);
  summarise_integrals(all, monitor);
  auto& integration = validation.integration;
  for (const auto& event : all) {
    if (event.flags != 0) continue;
    integration.errors.push_back(event.typical_error());
    integration.points.push_back(static_cast<double>(event.points));
    integration.effective_points.push_back(event.effective_points);
  }
  integration.flagged = all.size() - integration.errors.size();
  validation.ensembles =
      ensembles_of(likelihood, events, all, hard_pool, options.experiment, seed, monitor);
  judge(validation);
  context.trainings = model.records;
  return render_report(validation, context, !options.pdf.empty(), monitor);
}

}  // namespace unsmear
