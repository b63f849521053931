#pragma once

#include <string>
#include <vector>

#include "unsmear/stats/covariance.hpp"
#include "unsmear/validate/adaptation.hpp"

namespace unsmear {

/// Picobarns in the fiducial region, and then in each bin of each observable.
using BinValues = std::vector<double>;

/// All that `xsec` finds out. What was not asked for is empty.
struct CrossSections {
  /// The first is the fiducial cross section, as one bin of unit width.
  struct Observable {
    std::string name;
    std::string expression;
    std::string unit;
    std::vector<double> edges;
    std::size_t first = 0;  ///< The place of its first bin.

    [[nodiscard]] std::size_t bins() const { return edges.size() - 1; }
    [[nodiscard]] std::vector<std::size_t> places() const;
    /// Its bins of `values`, each over its width.
    [[nodiscard]] std::vector<double> densities(const BinValues& values) const;
    /// Such as "pb/GeV".
    [[nodiscard]] std::string density_unit() const;
  };

  struct Source {
    enum class Kind { statistical, method, systematic };

    std::string name;
    Kind kind = Kind::statistical;
    DenseMatrix covariance;
    std::vector<BinValues> variants;  ///< The replicas or variations that it comes from.
    std::vector<std::string> labels;  ///< Of variations.
  };

  /// A result whose truth is known.
  struct Closure {
    std::string name;
    BinValues values;
    BinValues truth;
    /// Of their difference, from chance alone and with the method's uncertainties.
    DenseMatrix statistical, covariance;
    std::size_t replicas = 0;
  };

  struct Alternative {
    std::string name;
    BinValues values;
    BinValues errors;  ///< Of a cross-check: those that it does not share with the result.
  };

  std::vector<Observable> observables;
  double luminosity = 1;  ///< [pb⁻¹]
  BinValues values;
  BinValues fitted;      ///< The reweighted simulation's truth.
  BinValues prediction;  ///< The simulation's truth, where its cross section is known.
  BinValues truth;       ///< Of pseudo-data.
  Adaptation adaptation;
  double observed_events = 0;
  double background_events = 0;
  // Shares of the reweighted simulation.
  double fakes = 0;         ///< Of the selected events.
  double efficiency = 0;    ///< Of the fiducial events.
  double extrapolated = 0;  ///< Of the fiducial events, where hardly any is selected.

  std::vector<Source> sources;
  std::vector<Closure> closures;
  std::vector<Alternative> cross_checks;
  std::vector<Alternative> stresses;  ///< Each one's bias, as if on the measured values.
  std::size_t pseudo_experiments = 0;
  BinValues coverage;         ///< The share of them whose 68% interval holds the truth.
  double coverage_error = 0;  ///< Of its mean over the bins.
  std::vector<Check> checks;
  Verdict verdict;

  /// The sum over the sources up to this kind.
  [[nodiscard]] DenseMatrix covariance(Source::Kind last = Source::Kind::systematic) const;
  /// The covariance of the `densities`.
  [[nodiscard]] DenseMatrix of_densities(DenseMatrix covariance) const;
  /// Such as "pT_Z from 0 to 20".
  [[nodiscard]] std::string bin_name(std::size_t place) const;
};

/// Sets the checks and the verdict.
void judge(CrossSections& result);

/// Tables for the terminal.
std::string summary_text(const CrossSections& result);

Json cross_sections_json(const CrossSections& result);

}  // namespace unsmear
