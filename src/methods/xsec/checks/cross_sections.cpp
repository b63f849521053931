#include "unsmear/xsec/checks/cross_sections.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "unsmear/base/format.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/printable.hpp"

namespace unsmear {
namespace {

Json rows_of(const DenseMatrix& matrix) {
  Json rows = Json::array();
  for (std::size_t i = 0; i < matrix.rows; ++i) rows.push_back(matrix.row(i));
  return rows;
}

Json or_null(const BinValues& values) { return values.empty() ? Json() : Json(values); }

Json observable_json(const CrossSections::Observable& own, const BinValues& values,
                     const BinValues& errors) {
  Json json{{"name", own.name}, {"expression", own.expression}, {"unit", own.density_unit()}};
  if (own.slices.empty()) {
    json["edges"] = own.edges;
  } else {
    json["slice_expression"] = own.slice_expression;
    for (const auto& [low, high, edges] : own.slices)
      json["slices"].push_back({{"low", low}, {"high", high}, {"edges", edges}});
  }
  json["first"] = own.first;
  json["values"] = own.densities(values);
  json["errors"] = own.densities(errors);
  return json;
}

/// Adds what absolute and normalised results both have.
void add_spectra(const CrossSections& result, Json& json) {
  const auto total = result.covariance();
  const auto errors = errors_of(total);
  for (const auto& own : std::span(result.observables).subspan(1))
    json["observables"].push_back(observable_json(own, result.values, errors));
  json["values"] = result.values;
  json["covariance"] = {{"total", rows_of(total)}};
  for (const auto& source : result.sources) {
    if (result.observables[0].is_normalised) {
      // With hundreds of bins, a second set of matrices would double a large file.
      json["errors"][source.name] = errors_of(source.covariance);
      continue;
    }
    json["covariance"][source.name] = rows_of(source.covariance);
    json["variants"][source.name] = source.variants;
    if (!source.labels.empty()) json["members"][source.name] = source.labels;
  }
  json["truth"] = or_null(result.truth);
  json["predictions"] = Json::object();
  for (const auto& own : result.predictions) {
    if (!own.has_rate) continue;
    json["predictions"][own.name] = {{"values", own.values}, {"errors", errors_of(own.covariance)}};
  }
  for (const auto& test : result.comparisons) {
    json["predictions"][test.prediction]["tests"][test.observable] = {
        {"chi2", test.chi2},
        {"degrees_of_freedom", test.degrees_of_freedom},
        {"p_value", test.p_value}};
  }
}

std::string comparisons_text(const CrossSections& result, const std::string& observable,
                             std::string_view kind) {
  std::string text;
  for (const auto& test : result.comparisons) {
    if (test.observable != observable) continue;
    text += formatted("  against {}{}: χ² = {:.1f} / {}, p = {:.2g}\n", test.prediction, kind,
                      test.chi2, test.degrees_of_freedom, test.p_value);
  }
  return text;
}

}  // namespace

std::size_t CrossSections::Observable::bins() const {
  if (slices.empty()) return edges.size() - 1;
  std::size_t count = 0;
  for (const auto& slice : slices) count += slice.edges.size() - 1;
  return count;
}

std::vector<std::size_t> CrossSections::Observable::bin_indices() const {
  std::vector<std::size_t> all(bins());
  std::iota(all.begin(), all.end(), first);
  return all;
}

std::vector<CrossSections::Observable> CrossSections::Observable::panels() const {
  if (!edges.empty()) return {*this};
  std::vector<Observable> all;
  std::size_t index = first;
  for (const auto& slice : slices) {
    all.push_back({name,
                   expression,
                   unit,
                   slice.edges,
                   index,
                   slice_expression,
                   slice_unit,
                   {slice},
                   is_normalised});
    index += slice.edges.size() - 1;
  }
  return all;
}

std::string CrossSections::Observable::panel_name(std::size_t index) const {
  return name + (slices.empty() ? "" : formatted("-slice{}", index)) +
         (is_normalised ? "-normalised" : "");
}

std::string CrossSections::Observable::slice_name() const {
  if (slices.empty()) return "";
  return formatted("{} <= {} < {}", slices[0].low, slice_expression, slices[0].high);
}

std::vector<double> CrossSections::Observable::densities(const BinValues& values) const {
  std::vector<double> all;
  for (const auto& panel : panels()) {
    const double depth = slices.empty() ? 1 : panel.slices[0].high - panel.slices[0].low;
    for (std::size_t i = 0; i < panel.bins(); ++i)
      all.push_back(values[panel.first + i] / (panel.edges[i + 1] - panel.edges[i]) / depth);
  }
  return all;
}

std::string CrossSections::Observable::density_unit() const {
  std::string below;
  for (const auto& own : {unit, slice_unit}) below += own.empty() ? "" : "/" + own;
  if (!unit.empty() && unit == slice_unit) below = "/" + unit + "^2";
  if (!is_normalised) return "pb" + below;
  return below.empty() ? "" : "1" + below;
}

std::string CrossSections::Observable::range_name(std::size_t index) const {
  const auto all = panels();
  const auto& panel = *std::prev(std::ranges::upper_bound(all, index, {}, &Observable::first));
  return formatted("from {:.12g} to {:.12g}{}", panel.edges[index - panel.first],
                   panel.edges[index - panel.first + 1],
                   slices.empty() ? "" : " at " + panel.slice_name());
}

bool CrossSections::Prediction::covers(const Observable& observable) const {
  return (has_rate || observable.is_normalised) && !std::isnan(values[observable.first]);
}

std::vector<CrossSections::Observable> CrossSections::spectra() const {
  std::vector<Observable> all(observables.begin() + 1, observables.end());
  std::erase_if(all, [](const Observable& own) { return own.is_normalised && own.bins() == 1; });
  return all;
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

std::string CrossSections::bin_name(std::size_t index) const {
  if (index == 0) return "the fiducial region";
  const auto& own =
      *std::prev(std::ranges::upper_bound(observables, index, {}, &Observable::first));
  return own.name + " " + own.range_name(index);
}

std::string summary_text(const CrossSections& result) {
  const auto errors = errors_of(result.covariance());
  std::string text =
      formatted("fiducial cross section: {} pb\n", with_error(result.values[0], errors[0]));
  for (const auto& source : result.sources) {
    text += formatted("  {:<20}{:>6.2f}%\n", source.name,
                      100 * errors_of(source.covariance)[0] / result.values[0]);
  }
  for (const auto& observable : result.spectra()) {
    text += formatted("{} [{}]\n", observable.name, observable.density_unit());
    for (const auto& panel : observable.panels()) {
      if (!panel.slices.empty()) text += formatted(" {}\n", panel.slice_name());
      const auto values = panel.densities(result.values), own = panel.densities(errors);
      for (std::size_t i = 0; i < values.size(); ++i) {
        text += formatted("  {:>8g} to {:<8g}{}\n", panel.edges[i], panel.edges[i + 1],
                          with_error(values[i], own[i], 12));
      }
    }
    text += comparisons_text(result, observable.name, "");
    if (result.normalised)
      text += comparisons_text(*result.normalised, observable.name, ", normalised");
  }
  for (const auto& check : result.checks) {
    if (check.kind != "closure on pseudo-data" || !check.p_value) continue;
    text += formatted("{}: p = {:.2g} ({})\n", check.title(), *check.p_value, check.finding);
  }
  return text + result.verdict.summary + "\n";
}

Json cross_sections_json(const CrossSections& result) {
  Json json = checks_json(result.verdict, result.checks);
  const auto errors = errors_of(result.covariance());
  json["luminosity_inverse_pb"] = result.luminosity;
  json["fiducial"] = {{"value", result.values[0]}, {"error", errors[0]}};
  add_spectra(result, json);
  if (result.normalised) add_spectra(*result.normalised, json["normalised"]);
  json["prediction"] = or_null(result.prediction);
  json["fitted"] = result.fitted;
  for (const auto& closure : result.closures) {
    json["closures"][closure.name] = {{"values", closure.values},
                                      {"truth", closure.truth},
                                      {"errors", errors_of(closure.covariance)}};
  }
  for (const auto& own : result.cross_checks) {
    json["cross_checks"][own.name] = {{"values", own.values}, {"errors", own.errors}};
    if (!own.noise.empty()) json["cross_checks"][own.name]["noise"] = own.noise;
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
