#include "unsmear/validate/cross_sections.hpp"

#include <algorithm>
#include <numeric>

#include "unsmear/base/format.hpp"
#include "unsmear/base/json.hpp"

namespace unsmear {
namespace {

Json rows_of(const DenseMatrix& matrix) {
  Json rows = Json::array();
  for (std::size_t i = 0; i < matrix.rows; ++i) {
    const double* first = &matrix.values[i * matrix.columns];
    rows.push_back(std::vector(first, first + matrix.columns));
  }
  return rows;
}

Json or_null(const BinValues& values) { return values.empty() ? Json() : Json(values); }

}  // namespace

std::vector<std::size_t> CrossSections::Observable::places() const {
  std::vector<std::size_t> all(bins());
  std::iota(all.begin(), all.end(), first);
  return all;
}

std::vector<double> CrossSections::Observable::densities(const BinValues& values) const {
  std::vector<double> all(bins());
  for (std::size_t i = 0; i < all.size(); ++i)
    all[i] = values[first + i] / (edges[i + 1] - edges[i]);
  return all;
}

std::string CrossSections::Observable::density_unit() const {
  return unit.empty() ? "pb" : "pb/" + unit;
}

DenseMatrix CrossSections::covariance(Source::Kind last) const {
  DenseMatrix sum(values.size(), values.size());
  for (const auto& source : sources) {
    if (source.kind <= last) sum += source.covariance;
  }
  return sum;
}

DenseMatrix CrossSections::of_densities(DenseMatrix covariance) const {
  std::vector<double> scales;
  for (const auto& own : observables) {
    std::ranges::copy(own.densities(BinValues(values.size(), 1)), std::back_inserter(scales));
  }
  for (std::size_t i = 0; i < scales.size(); ++i) {
    for (std::size_t j = 0; j < scales.size(); ++j) covariance(i, j) *= scales[i] * scales[j];
  }
  return covariance;
}

std::string CrossSections::bin_name(std::size_t place) const {
  if (place == 0) return "the fiducial region";
  const auto& own =
      *std::prev(std::ranges::upper_bound(observables, place, {}, &Observable::first));
  return formatted("{} from {} to {}", own.name, own.edges[place - own.first],
                   own.edges[place - own.first + 1]);
}

std::string summary_text(const CrossSections& result) {
  const auto errors = errors_of(result.covariance());
  std::string text =
      formatted("fiducial cross section: {:.5g} ± {:.2g} pb\n", result.values[0], errors[0]);
  for (const auto& source : result.sources) {
    text += formatted("  {:<20}{:>6.2f}%\n", source.name,
                      100 * errors_of(source.covariance)[0] / result.values[0]);
  }
  for (const auto& observable : std::span(result.observables).subspan(1)) {
    text += formatted("{} [{}]\n", observable.name, observable.density_unit());
    const auto values = observable.densities(result.values), own = observable.densities(errors);
    for (std::size_t i = 0; i < values.size(); ++i) {
      text += formatted("  {:>8g} to {:<8g}{:>12.5g} ± {:.2g}\n", observable.edges[i],
                        observable.edges[i + 1], values[i], own[i]);
    }
  }
  for (const auto& check : result.checks) {
    if (check.kind != "closure on pseudo-data" || !check.p_value) continue;
    text += formatted("{}: p = {:.2g} ({})\n", check.title(), *check.p_value, check.finding);
  }
  return text + result.verdict.summary + "\n";
}

Json cross_sections_json(const CrossSections& result) {
  Json json = checks_json(result.verdict, result.checks);
  const auto total = result.covariance();
  const auto errors = errors_of(total);
  json["luminosity_inverse_pb"] = result.luminosity;
  json["fiducial"] = {{"value", result.values[0]}, {"error", errors[0]}};
  for (const auto& own : std::span(result.observables).subspan(1)) {
    json["observables"].push_back({{"name", own.name},
                                   {"expression", own.expression},
                                   {"unit", own.density_unit()},
                                   {"edges", own.edges},
                                   {"first", own.first},
                                   {"values", own.densities(result.values)},
                                   {"errors", own.densities(errors)}});
  }
  json["values"] = result.values;
  json["covariance"] = {{"total", rows_of(total)}};
  for (const auto& source : result.sources) {
    json["covariance"][source.name] = rows_of(source.covariance);
    json["variants"][source.name] = source.variants;
  }
  json["prediction"] = or_null(result.prediction);
  json["truth"] = or_null(result.truth);
  json["fitted"] = result.fitted;
  for (const auto& closure : result.closures) {
    json["closures"][closure.name] = {{"values", closure.values},
                                      {"truth", closure.truth},
                                      {"errors", errors_of(closure.covariance)}};
  }
  for (const auto& [name, values, own] : result.cross_checks) {
    json["cross_checks"][name] = {{"values", values}, {"errors", own}};
  }
  for (const auto& stress : result.stresses) json["stress_biases"][stress.name] = stress.values;
  json["coverage"] = or_null(result.coverage);
  json["events"] = {{"observed", result.observed_events},
                    {"background", result.background_events},
                    {"fakes", result.fakes},
                    {"efficiency", result.efficiency},
                    {"extrapolated", result.extrapolated}};
  json["adaptation"] = adaptation_json(result.adaptation);
  return json;
}

}  // namespace unsmear
