#include "unsmear/measure/likelihood.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "unsmear/base/log_terms.hpp"
#include "unsmear/base/normal.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/base/resample.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/stats/band.hpp"
#include "unsmear/stats/matrix.hpp"

namespace unsmear {
namespace {

constexpr std::size_t batch = 512;
constexpr std::size_t variant_batches = 64;

/// Returns some parton events. Throws InputError unless the process has the model's particles.
std::vector<double> examples_for(const HardProcess& process, const MeasurementModel& model,
                                 const Mixture& broad) {
  const auto is_same = [](double a, double b) {
    return std::abs(a - b) < std::max(0.01 * b, b < 5.2 ? 5.2 : 0);
  };
  if (std::ranges::equal(process.masses(), model.masses, is_same))
    return broad.draw(Random(0), 256).rows;
  std::vector<std::string> theirs, ours;
  for (const double mass : process.masses()) theirs.push_back(formatted("{:.4g}", mass));
  for (const double mass : model.masses) {
    ours.push_back(formatted("{} ({:.4g})", model.topology.names[ours.size()], mass));
  }
  throw InputError(
      "the matrix element '{}' has the wrong particles: its outgoing masses are {} GeV, but the "
      "model's [truth] is {}, in that order",
      process.name(), join(theirs), join(ours));
}

}  // namespace

Likelihood::Likelihood(const MeasurementModel& model, const HardProcess& process,
                       const FitSpec& settings, std::uint64_t seed, const Monitor& monitor)
    : model_(model),
      settings_(settings),
      random_(seed),
      scan_(model.analysis.measurement.parameters),
      assignments_(model.analysis, model.topology),
      broad_(model.proposal.broad),
      process_(process, scan_, examples_for(process, model, broad_)),
      variants_{model.analysis.measurement.nuisance.has_value(),
                model.is_bayesian() ? sampled_networks : 0} {
  for (const double nuisance :
       std::array{0.0, -1.0, 1.0} | std::views::take(variants_.first_network())) {
    all_variants_.push_back({model.acceptance, model.transfer, nuisance});
  }
  for (std::size_t i = 0; i < variants_.networks; ++i) {
    const Random own = random_.keyed(~0ULL).keyed(i);
    all_variants_.push_back(
        {{model.acceptance.scaler, model.acceptance.network.sampled(own.keyed(0))},
         model.transfer.sampled(own.keyed(1)),
         0});
  }
  integrate_fiducial(monitor);
}

std::vector<double> Likelihood::log_response(const Variant& variant,
                                             std::span<const double> truth_rows,
                                             const RecoEvent* reco) const {
  const PartonEvents partons(model_.topology, truth_rows, {&variant.nuisance, 1});
  auto result = variant.acceptance.of(model_.topology, partons.events);
  std::vector<EventPair> pairs;
  for (std::size_t i = 0; i < result.size(); ++i) {
    pairs.push_back({partons.events[i], reco});
    // Where the simulation sorts identical particles, one ordering stands for all.
    for (const auto& group : model_.sorted) {
      const bool is_sorted = std::ranges::is_sorted(group, std::greater(), [&](std::size_t node) {
        return partons.events[i].nodes[node].pt;
      });
      result[i] *= is_sorted ? std::tgamma(static_cast<double>(group.size() + 1)) : 0;
    }
    result[i] = std::log(result[i]);
  }
  if (reco == nullptr) return result;
  const auto transfer = variant.transfer.log_density(model_.topology, pairs);
  for (std::size_t i = 0; i < result.size(); ++i) result[i] += transfer[i];
  return result;
}

// Weights are in units of exp(log_unit), which the first call sets where it is NaN. An unlikely
// event's would otherwise be too small to be squared.
std::vector<double> Likelihood::weights(const Variant& variant, const Mixture::Points& points,
                                        std::vector<double> differential, std::size_t count,
                                        const RecoEvent* reco, double* log_unit) const {
  auto factors = log_response(variant, points.rows, reco);
  auto result = std::move(differential);
  for (std::size_t i = 0; i < factors.size(); ++i) {
    factors[i] -= points.log_densities[i];
    // Far beyond the beams' energy the networks and the density mean nothing, and may overflow.
    const bool is_possible = std::ranges::any_of(
        std::span(result).subspan(i * scan_.size(), scan_.size()), [](double v) { return v > 0; });
    if (!is_possible || std::isnan(factors[i])) factors[i] = -INFINITY;
  }
  if (std::isnan(*log_unit)) {
    *log_unit = factors.empty() ? 0 : std::max(std::ranges::max(factors), -1e4);
  }
  for (std::size_t i = 0; i < factors.size(); ++i) {
    const double factor = std::exp(factors[i] - *log_unit);
    for (double& value : std::span(result).subspan(i * scan_.size(), scan_.size())) value *= factor;
  }
  result.resize(count * scan_.size());
  return result;
}

void Likelihood::integrate_fiducial(const Monitor& monitor) {
  // The variants are taken as ratios to the nominal sum over the same, fewer points.
  constexpr std::size_t parts = 32;
  // σ_fid is shared by all events, so its error must be small beside that of thousands of them.
  const auto fiducial_batches =
      static_cast<std::size_t>(std::clamp(40 / settings_.precision, 256.0, 8192.0));
  const std::size_t size = scan_.size(), count = variants_.size();
  std::vector sums(parts * (count + 1), Integrals(size));
  monitor.progress({"fiducial cross section"});
  parallel_for(parts, [&](std::size_t part) {
    for (std::size_t b = part; b < fiducial_batches; b += parts) {
      const auto points = broad_.draw(random_.keyed(~1ULL).keyed(b), batch);
      const auto differential = process_.differential(points.rows);
      for (std::size_t v = 0; v < (b < variant_batches ? count : 1); ++v) {
        double log_unit = 0;
        const auto own = weights(all_variants_[v], points, differential, batch, nullptr, &log_unit);
        if (v == 0) sums[part * (count + 1) + count].add(own);
        if (b < variant_batches) sums[part * (count + 1) + v].add(own);
      }
    }
  });
  for (std::size_t i = count + 1; i < sums.size(); ++i) sums[i % (count + 1)].add(sums[i]);
  const Integrals& nominal = sums[count];
  if (nominal.effective_points() == 0) {
    throw InputError(
        "the cross section is 0 at a point of the scan; check theory.energy and the parameters' "
        "ranges");
  }
  for (std::size_t v = 0; v < count; ++v) {
    for (std::size_t i = 0; i < size; ++i) {
      log_fiducial_.push_back(std::log(nominal.value(i) * sums[v].value(i) / sums[0].value(i)));
    }
  }
  // The points follow the training events, so for the right process the weights are nearly equal.
  if (const double share = nominal.effective_points() / static_cast<double>(nominal.points());
      share < 0.02) {
    monitor.warn(formatted(
        "the matrix element does not look like the training events (they sample it with an "
        "efficiency of {:.2g}%), so the fit may be wrong; check [theory], and that [truth] states "
        "the generator's cuts",
        100 * share));
  }
}

// A variant's curve is the nominal one times a ratio of two sums over the same few points, which
// are resampled from the pilot run by their mean weight.
void Likelihood::add_variants(const RecoEvent& reco, std::span<const double> truth_rows,
                              std::span<const double> weights, EventLikelihood& result) const {
  const std::size_t size = scan_.size(), width = model_.topology.truth.width();
  const std::size_t wanted = variants_.has_nuisance ? 128 : 32;
  std::vector<double> means(truth_rows.size() / width), units(size), rows;
  for (std::size_t j = 0; j < size; ++j) units[j] = std::exp(-log_fiducial_[j]);
  for (std::size_t i = 0; i < means.size(); ++i) {
    means[i] = dot(units, weights.subspan(i * size, size));
  }
  std::map<std::size_t, double> copies;
  for (const auto i : resample(means, sum_of(means) > 0 ? wanted : 0, 0.5)) {
    if (++copies[i] > 1) continue;
    std::ranges::copy(truth_rows.subspan(i * width, width), std::back_inserter(rows));
  }

  std::vector<double> nominal, nominal_sums;
  for (std::size_t v = 0; v < variants_.size(); ++v) {
    const auto response = log_response(all_variants_[v], rows, &reco);
    if (v == 0) nominal = response;
    std::vector<double> sums(size);
    for (std::size_t k = 0; const auto& [i, count] : copies) {
      const double factor = count / means[i] * std::exp(response[k] - nominal[k]);
      for (std::size_t j = 0; j < size; ++j) sums[j] += factor * weights[i * size + j];
      ++k;
    }
    if (v == 0) nominal_sums = sums;
    for (std::size_t j = 0; j < size && v > 0; ++j) {
      const double shift = std::log(sums[j] / nominal_sums[j]);
      result.log_likelihood.push_back(
          static_cast<float>(result.log_likelihood[j] + (std::isfinite(shift) ? shift : 0) +
                             log_fiducial_[j] - log_fiducial_[v * size + j]));
    }
  }
}

// The background's classifier has learned against the signal's mean over the training's parameters
// and its nuisance parameter, which is uniform where it was drawn, and else taken from its prior.
double Likelihood::log_training_density(const EventLikelihood& event) const {
  const auto& nuisance = model_.analysis.measurement.nuisance;
  const std::size_t size = scan_.size(), nodes = nuisance ? 9 : 1;
  std::vector<double> terms;
  for (std::size_t node = 0; node < nodes; ++node) {
    const double quantile = (static_cast<double>(node) + 0.5) / static_cast<double>(nodes);
    const double nu = nuisance && nuisance->from.empty() ? nuisance_limit * (2 * quantile - 1)
                                                         : normal_quantile(quantile);
    for (std::size_t j = 0; j < size; ++j) {
      terms.push_back(std::log(model_.background->shares[j] / static_cast<double>(nodes)) +
                      variants_.parabola(event.log_likelihood, size, j, 0).at(nu));
    }
  }
  return log_sum(terms);
}

EventLikelihood Likelihood::of(const double* reco_row, std::uint64_t event) const {
  EventLikelihood result{.flags = model_.topology.reco.flags(reco_row)};
  if ((result.flags & flag::unusable) != 0) return result;
  // From the row alone, only too many objects count as outside.
  if (result.flags == flag::outside) result.flags = flag::crowded;
  const auto reco = model_.topology.reco_event(reco_row);
  if (!model_.topology.admits(reco)) {
    result.flags |= flag::outside;
    return result;
  }
  const auto ranked = model_.proposal.rank(assignments_, reco);
  std::vector<float> conditions;
  result.flags |= model_.proposal.add_event_conditions(assignments_, reco, ranked, conditions);

  const auto mixture = model_.proposal.mixture(assignments_, reco, ranked);
  std::vector<double> pilot_rows, pilot_weights;
  double log_unit = NAN;
  const auto integrals = integrate(
      [&](Random stream, std::size_t count) {
        const auto points = mixture.draw(stream, count);
        auto own = weights(all_variants_[0], points, process_.differential(points.rows), count,
                           &reco, &log_unit);
        if (pilot_weights.empty()) std::tie(pilot_rows, pilot_weights) = std::tie(points.rows, own);
        return own;
      },
      scan_.size(), settings_, random_.keyed(event));
  result.points = integrals.points();
  result.effective_points = integrals.effective_points();
  if (result.effective_points == 0) {
    result.flags |= flag::invalid;
    return result;
  }
  for (std::size_t j = 0; j < scan_.size(); ++j) {
    result.log_likelihood.push_back(
        static_cast<float>(std::log(integrals.value(j)) + log_unit - log_fiducial_[j]));
    result.relative_error.push_back(static_cast<float>(integrals.relative_error(j)));
  }
  if (variants_.size() > 1) add_variants(reco, pilot_rows, pilot_weights, result);
  if (model_.background) {
    result.log_background =
        log_training_density(result) + model_.background->network.evaluate(conditions)[0];
  }
  return result;
}

std::vector<EventLikelihood> Likelihood::of(const EventTable& events) const {
  std::vector<EventLikelihood> all(events.size());
  parallel_for(all.size(), [&](std::size_t i) { all[i] = of(events[i], events.keys[i]); });
  return all;
}

std::vector<double> Likelihood::parton_level(std::span<const double> truth_rows) const {
  auto result = process_.differential(truth_rows);
  for (std::size_t i = 0; i < result.size(); ++i) {
    result[i] = std::log(result[i]) - log_fiducial_[i % scan_.size()];
  }
  return result;
}

EventPool Likelihood::parton_pool() const {
  constexpr std::size_t count = 20000;
  const std::size_t size = scan_.size();
  const auto points = broad_.draw(random_.keyed(~2ULL), count);
  double log_unit = 0;
  const auto all = weights(all_variants_[0], points, process_.differential(points.rows), count,
                           nullptr, &log_unit);
  const auto curves = parton_level(points.rows);
  // They are weighted to the point of the largest cross section, where no region is empty.
  const std::size_t point =
      std::max_element(log_fiducial_.data(), log_fiducial_.data() + size) - log_fiducial_.data();
  EventPool pool(scan_);
  for (std::size_t i = 0; i < points.log_densities.size(); ++i) {
    if (all[i * size + point] == 0) continue;
    pool.add_parton(std::span(curves).subspan(i * size, size), scan_.point(point),
                    all[i * size + point]);
  }
  return pool;
}

}  // namespace unsmear
