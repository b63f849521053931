#include "unsmear/xsec/frame.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/learn/defaults.hpp"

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

}  // namespace

void TruthEvents::append(const TruthEvents& more) {
  placed.events += more.placed.events;
  extend(placed.places, more.placed.places);
  extend(placed.cells, more.placed.cells);
  extend(cells, more.cells);
  extend(is_fiducial, more.is_fiducial);
}

std::vector<double> SampleTruth::pick(std::span<const double> values) const {
  std::vector<double> picked(rows.size());
  std::ranges::transform(rows, picked.begin(), [&](std::size_t row) { return values[row]; });
  return picked;
}

Frame::Frame(const CrossSectionSpec& spec, const Analysis& analysis, const Coordinates& coordinates,
             const EventSample& simulation)
    : width_(coordinates.truth.width()),
      variables_(analysis, coordinates, Binning::variables_of(spec.observables), spec.fiducial),
      binning_(spec.observables, units_of(variables_)),
      basis_(take_in(spec, simulation)) {}

Basis Frame::take_in(const CrossSectionSpec& spec, const EventSample& simulation) {
  const auto truth = matched_values(*simulation.events);
  const Table& values = truth.table;
  const double beyond = std::max(50 / effective_events(simulation.weights), 1e-3);
  for (std::size_t i = 0; i < variables_.first_angle(); ++i) {
    if (Knots knots(values[i], simulation.weights, beyond); knots.size() > 1)
      network_knots_.emplace_back(i, std::move(knots));
  }
  fit_bins_.emplace(spec.observables, truth, simulation.weights);
  return basis_for(truth, simulation.weights);
}

Basis Frame::basis_for(const Variables::Values& truth, std::span<const double> weights,
                       std::span<const Peak> excesses) const {
  const FitBins& bins = fit_bins();
  return variables_.basis(
      {truth.table, bins.cells(truth.table, truth.is_fiducial), weights, bins.scales(), excesses},
      bins.size());
}

void Frame::allow_for(std::span<const Peak> excesses, const EventSample& simulation) {
  if (!excesses.empty())
    basis_ = basis_for(matched_values(*simulation.events), simulation.weights, excesses);
}

Variables::Values Frame::matched_values(const SampleEvents& events) const {
  return variables_.of_truth(events.matched_rows(width_));
}

std::vector<double> Frame::rows_of(const SampleEvents& events,
                                   std::span<const std::size_t> chosen) const {
  std::vector<double> rows;
  rows.reserve(chosen.size() * width_);
  for (const auto row : chosen)
    std::copy_n(&events.truth_rows[row * width_], width_, std::back_inserter(rows));
  return rows;
}

TruthEvents Frame::describe(const Variables::Values& values) const {
  return {basis_.place(values.table, fit_bins().cells(values.table, values.is_fiducial)),
          binning_.cells(values.table), values.is_fiducial};
}

SampleTruth Frame::describe(const SampleEvents& events) const {
  SampleTruth truth{.matched = describe(matched_values(events)), .size = size()};
  const std::span all(events.truth_rows);
  for (std::size_t first = 0; first < events.truth_keys.size(); first += rows_binned_at_once) {
    const std::size_t count = std::min(rows_binned_at_once, events.truth_keys.size() - first);
    const auto is_fiducial =
        variables_.of_truth(all.subspan(first * width_, count * width_)).is_fiducial;
    const std::size_t earlier = truth.rows.size();
    for (std::size_t e = 0; e < count; ++e) {
      if (is_fiducial[e] == 0) continue;
      truth.rows.push_back(first + e);
      truth.keys.push_back(events.truth_keys[first + e]);
    }
    truth.generated.append(
        describe(variables_.of_truth(rows_of(events, std::span(truth.rows).subspan(earlier)))));
  }
  return truth;
}

std::vector<float> Frame::network_inputs(const Table& values) const {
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

BinValues Frame::histogram(const TruthEvents& events, std::span<const double> weights) const {
  return binning_.histogram(events.cells, events.is_fiducial, weights);
}

void Frame::check(const SampleTruth& truth, const EventSample& simulation, bool is_complete) const {
  constexpr double fewest_selected = 10, most_unseen = 100;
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
    for (const auto i : own.places()) {
      const double events = sums[i] > 0 && true_sums[i] > 0 ? sums[i] * sums[i] / variances[i] : 0;
      if (events < fewest_selected) {
        throw InputError(
            "observables.{}: the selected, simulated events {} are worth {:.0f} "
            "unweighted ones, and a bin needs {}; widen or drop it",
            own.name, own.range_name(i), std::floor(events), fewest_selected);
      }
      selected_outside -= selected[i];
      generated_outside -= generated[i];
    }
    if (selected_outside < fewest_selected && generated_outside > most_unseen) {
      throw InputError(
          "observables.{}: {} simulated, fiducial events lie outside its bins, and {} of them are "
          "selected; cut what the detector cannot see out of [fiducial]",
          own.name, generated_outside, selected_outside);
    }
  }
}

}  // namespace unsmear
