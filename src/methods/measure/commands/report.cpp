#include <algorithm>
#include <cmath>

#include "unsmear/base/resample.hpp"
#include "unsmear/common/on_device.hpp"
#include "unsmear/common/reporting.hpp"
#include "unsmear/dataset/fingerprints.hpp"
#include "unsmear/measure/checks/flow_closure.hpp"
#include "unsmear/measure/commands/integration.hpp"
#include "unsmear/measure/method.hpp"
#include "unsmear/measure/report/measurement_report.hpp"
#include "unsmear/measure/simulated_events.hpp"

namespace unsmear {
namespace {

/// Returns the events at parton level, or as many from all over them as fit into 200 MB. There is
/// no such pool unless those are more than are `integrated`.
std::optional<EventPool> parton_pool_of(const Likelihood& likelihood, const Dataset& events,
                                        std::size_t integrated) {
  const auto rows = evenly_spaced(events.size(), 25'000'000 / likelihood.scan().size());
  if (rows.size() <= integrated) return std::nullopt;
  EventPool pool(likelihood.scan());
  for (const auto e : rows) {
    const auto curve = likelihood.parton_level(events.truth.rows(e));
    if (!(events.weights[e] > 0 && std::isfinite(std::ranges::max(curve)))) continue;
    pool.add_parton(curve, events.parameters.rows(e), events.weights[e]);
  }
  return pool;
}

/// Returns the points at which the events were simulated, or if those are many, a few among them.
Indices points_to_test(const EventPool& pool) {
  constexpr std::size_t max_tested = 8, spread = 4;
  Indices all = pool.true_points();
  std::ranges::sort(all);
  Indices points;
  std::ranges::unique_copy(all, std::back_inserter(points));
  if (points.size() <= max_tested) return points;
  points.clear();
  for (std::size_t k = 0; k < spread; ++k)
    points.push_back(all[(k + 1) * all.size() / (spread + 2)]);
  points.erase(std::ranges::unique(points).begin(), points.end());
  return points;
}

std::vector<Ensemble> ensembles_of(const Likelihood& likelihood, const Dataset& events,
                                   std::span<const EventLikelihood> all,
                                   const std::optional<EventPool>& parton_pool, std::size_t size,
                                   std::uint64_t seed, const Monitor& monitor) {
  const std::size_t experiments = likelihood.scan().parameters().size() < 3 ? 2000 : 300;
  const auto pool = pool_of(likelihood, events, all);
  std::vector<Ensemble> ensembles;
  for (const auto point : points_to_test(pool)) {
    monitor.stop_if_cancelled();
    auto own = run_pseudo_experiments(pool, point, size, experiments, Random(seed));
    add_pool_error(own, pool, point, Random(seed));
    if (parton_pool) refine_bias(own, *parton_pool, point);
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

RenderedReport report_measurement(std::span<const GivenModel> models, const ReportOptions& options,
                                  const Analysis& card, ReportContext& context,
                                  const Monitor& monitor) {
  const auto model = on_device(models[0].as<MeasurementModel>(), options.run);
  const MeasurementAnalysis analysis(card);
  const auto& spec = analysis.measurement;
  const HardProcess process(spec.theory, spec.parameters, options.plugin);
  auto events = read_simulated(analysis, &model.topology, options.sampled_events(), monitor);
  context.title = "Measuring with " + options.model.filename().string();
  describe_test(options, analysis, model.provenance, events.truth_of.size(), context);
  warn_if_trained_on(leading_events_fingerprint(events.truth.schema, events.truth.values),
                     model.provenance, monitor);
  context.facts.emplace_back("Matrix element", process.name());
  put_on_shell(events.truth);
  events = selected_events(events);

  const std::uint64_t seed = options.run.seed.value_or(1);
  const Likelihood likelihood(model, process, spec.fit, seed, monitor);
  MeasurementValidation validation;
  validation.transfer = validate(transfer_closure(model, events, options.samples, seed, monitor));
  validation.transfer.names = {.truth = "Simulation", .samples = "Transfer"};
  validation.unfolding =
      validate(unfolding_closure(model, analysis, events, options.samples, seed));

  const auto parton_pool = parton_pool_of(likelihood, events, options.integrals);
  events = events.take(evenly_spaced(events.size(), options.integrals));
  const auto all = integrate_events(likelihood, events.reco, monitor);
  validation.integration = summarise_integrals(all, monitor);
  validation.integration.precision = spec.fit.precision;
  validation.ensembles =
      ensembles_of(likelihood, events, all, parton_pool, options.experiment, seed, monitor);
  judge(validation);
  context.trainings = model.records;
  return render_report(validation, context, !options.pdf.empty(), monitor);
}

}  // namespace unsmear
