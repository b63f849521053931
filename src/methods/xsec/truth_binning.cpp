#include "unsmear/xsec/truth_binning.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/train/defaults.hpp"

namespace unsmear {
namespace {

constexpr std::size_t rows_binned_at_once = 1 << 16;

std::vector<std::string> units_of(const Variables& variables) {
  std::vector<std::string> units(variables.measured());
  for (std::size_t i = 0; i < units.size(); ++i) units[i] = variables.all()[i].unit;
  return units;
}

template <class T>
void extend(std::vector<T>& values, const std::vector<T>& more) {
  values.insert(values.end(), more.begin(), more.end());
}

void extend(TruthEvents& events, const TruthEvents& more) {
  events.placed.events += more.placed.events;
  extend(events.placed.places, more.placed.places);
  extend(events.placed.bin_indices, more.placed.bin_indices);
  extend(events.bin_indices, more.bin_indices);
  extend(events.is_fiducial, more.is_fiducial);
}

}  // namespace

std::vector<double> SampleTruth::pick(std::span<const double> values) const {
  std::vector<double> picked(rows.size());
  std::ranges::transform(rows, picked.begin(), [&](std::size_t row) { return values[row]; });
  return picked;
}

TruthBinning::TruthBinning(const CrossSectionSpec& spec, Variables variables)
    : Binning(spec.observables, units_of(variables)), variables_(std::move(variables)) {}

TruthBinning::TruthBinning(const CrossSectionSpec& spec, const Analysis& analysis,
                           const Coordinates& coordinates, const EventSample& simulation)
    : TruthBinning(spec, {analysis, coordinates, variables_of(spec.observables), spec.fiducial}) {
  const auto truth = matched_values(*simulation.events);
  const double beyond = std::max(50 / effective_events(simulation.weights), 1e-3);
  for (std::size_t i = 0; i < variables_.first_angle(); ++i) {
    if (Knots knots(truth.table[i], simulation.weights, beyond); knots.size() > 1)
      network_knots_.emplace_back(i, std::move(knots));
  }
  fit_bins_.emplace(spec.observables, truth, simulation.weights);
  set_basis(truth, simulation.weights, {});
}

void TruthBinning::set_basis(const Variables::Values& truth, std::span<const double> weights,
                             std::span<const Peak> excesses) {
  const FitBins& bins = fit_bins();
  basis_ = variables_.basis({truth.table, bins.bin_indices(truth.table, truth.is_fiducial), weights,
                             bins.terms(), excesses},
                            bins.size());
}

void TruthBinning::allow_for(std::span<const Peak> excesses, const EventSample& simulation) {
  if (!excesses.empty())
    set_basis(matched_values(*simulation.events), simulation.weights, excesses);
}

Variables::Values TruthBinning::matched_values(const Dataset& events) const {
  const std::size_t width = events.truth.width();
  std::vector<double> rows(events.truth_of.size() * width, NAN);
  for (std::size_t e = 0; e < events.truth_of.size(); ++e) {
    if (events.truth_of[e] != Dataset::no_truth)
      std::copy_n(events.truth[events.truth_of[e]], width, &rows[e * width]);
  }
  return variables_.of_truth(rows);
}

TruthEvents TruthBinning::describe(const Variables::Values& values) const {
  return {basis().place(values.table, fit_bins().bin_indices(values.table, values.is_fiducial)),
          bin_indices(values.table), values.is_fiducial};
}

SampleTruth TruthBinning::describe(const Dataset& events) const {
  SampleTruth truth{.matched = describe(matched_values(events)), .size = size()};
  for (std::size_t first = 0; first < events.truth.size(); first += rows_binned_at_once) {
    const std::size_t count = std::min(rows_binned_at_once, events.truth.size() - first);
    const auto is_fiducial = variables_.of_truth(events.truth.rows(first, count)).is_fiducial;
    Indices rows;
    for (std::size_t e = 0; e < count; ++e) {
      if (is_fiducial[e] != 0) rows.push_back(first + e);
    }
    const auto fiducial = events.truth.take(rows);
    extend(truth.rows, rows);
    extend(truth.keys, fiducial.keys);
    extend(truth.generated, describe(variables_.of_truth(fiducial.values)));
  }
  return truth;
}

std::vector<float> TruthBinning::network_inputs(const Table& values) const {
  std::vector<float> inputs;
  inputs.reserve(values[0].size() * network_width());
  for (std::size_t e = 0; e < values[0].size(); ++e) {
    for (const auto& [variable, knots] : network_knots_) {
      const float place = knots.place(values[variable][e]);
      inputs.push_back(std::isnan(place) ? 0
                                         : (place - static_cast<float>(knots.size() - 1) / 2) / 2);
    }
  }
  return inputs;
}

void TruthBinning::check(const SampleTruth& truth, const EventSample& simulation,
                         bool is_complete) const {
  constexpr double min_selected = 10, max_unseen = 100;
  if (truth.rows.empty()) throw InputError("no simulated event lies in the fiducial region");
  const auto selected = histogram(truth.matched, std::vector(simulation.weights.size(), 1.0));
  const auto generated = histogram(truth.generated, std::vector(truth.rows.size(), 1.0));
  if (selected[0] >= generated[0] && !is_complete) {
    throw InputError(
        "every fiducial event of the simulation is selected, as if those that fail had been "
        "dropped, and the efficiency needs them; keep them, or if the detector misses none, set "
        "simulation.complete = true");
  }

  auto squares = simulation.weights;
  for (double& weight : squares) weight *= weight;
  const auto sums = histogram(truth.matched, simulation.weights);
  const auto variances = histogram(truth.matched, squares);
  const auto true_sums = histogram(truth.generated, truth.pick(simulation.truth_weights));
  for (const auto& own : std::span(observables()).subspan(1)) {
    double selected_outside = selected[0], generated_outside = generated[0];
    for (const auto i : own.bin_indices()) {
      const double events = sums[i] > 0 && true_sums[i] > 0 ? sums[i] * sums[i] / variances[i] : 0;
      if (events < min_selected) {
        throw InputError(
            "observables.{}: the selected, simulated events {} are worth {:.0f} "
            "unweighted ones, and a bin needs {}; widen or drop it",
            own.name, own.range_name(i), std::floor(events), min_selected);
      }
      selected_outside -= selected[i];
      generated_outside -= generated[i];
    }
    if (selected_outside < min_selected && generated_outside > max_unseen) {
      throw InputError(
          "observables.{}: {} simulated, fiducial events lie outside its bins, and {} of them are "
          "selected; cut what the detector cannot see out of [fiducial]",
          own.name, generated_outside, selected_outside);
    }
  }
}

}  // namespace unsmear
