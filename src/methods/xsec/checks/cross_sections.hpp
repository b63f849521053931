#pragma once

#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "unsmear/stats/covariance.hpp"
#include "unsmear/xsec/checks/adaptation.hpp"

namespace unsmear {

/// Picobarns in the fiducial region, and then in each bin of each observable.
using BinValues = std::vector<double>;

/// All that `xsec` finds out. What was not asked for is empty.
struct CrossSections {
  /// The first is the fiducial cross section, as one bin of unit width.
  struct Observable {
    /// A range of a double-differential spectrum's second variable, with the first one's bins in
    /// it.
    struct Slice {
      double low = 0;
      double high = 1;
      std::vector<double> edges;
    };

    std::string name;
    std::string expression;
    std::string unit;
    std::vector<double> edges;  ///< Empty for a double-differential one, but not for its `panels`.
    std::size_t first = 0;      ///< The index of its first bin.
    std::string slice_expression;
    std::string slice_unit;
    std::vector<Slice> slices;  ///< Their bins follow each other.
    bool is_normalised = false;

    [[nodiscard]] std::size_t bins() const;
    /// Returns the indices of its bins among those of all observables.
    [[nodiscard]] std::vector<std::size_t> bin_indices() const;
    /// Returns each slice as a spectrum in one variable, or else this one itself.
    [[nodiscard]] std::vector<Observable> panels() const;
    /// Returns the name, with "-slice2" for the third panel and "-normalised" where that applies.
    [[nodiscard]] std::string panel_name(std::size_t index) const;
    /// Names a panel's slice, as in "0 <= abs(y) < 1". It is empty where there are no slices.
    [[nodiscard]] std::string slice_name() const;
    /// Returns its bins of `values`, each over its width or area.
    [[nodiscard]] std::vector<double> densities(const BinValues& values) const;
    /// Returns a unit such as "pb/GeV".
    [[nodiscard]] std::string density_unit() const;
    /// Returns a text such as "from 0 to 20", with any slice after it.
    [[nodiscard]] std::string range_name(std::size_t index) const;
  };

  struct Source {
    enum class Kind { statistical, method, systematic };

    std::string name;
    Kind kind = Kind::statistical;
    DenseMatrix covariance;
    std::vector<BinValues> variants;  ///< The replicas or variations that it comes from.
    std::vector<std::string> labels;  ///< The names of the variations.
    /// The signed shifts of a source with two sides, or the edges of an envelope. Otherwise empty.
    BinValues up, down;

    /// Returns its name in HEPData and YODA, such as "stat,data".
    [[nodiscard]] std::string label() const {
      return (kind == Kind::statistical ? "stat," : "sys,") + name;
    }
  };

  struct Prediction {
    std::string name;
    BinValues values;        ///< NaN for a spectrum that it does not predict.
    DenseMatrix covariance;  ///< It is statistical, or made from the given errors.
    bool has_rate = true;    ///< Otherwise only its shapes mean something.

    [[nodiscard]] bool covers(const Observable& observable) const;
  };

  /// A test of one prediction in one spectrum, with the covariance of both.
  struct Comparison {
    std::string prediction;
    std::string observable;
    double chi2 = 0;
    std::size_t degrees_of_freedom = 0;
    double p_value = 1;
  };

  /// A result whose truth is known.
  struct Closure {
    std::string name;
    BinValues values;
    BinValues truth;
    /// The covariance of their difference, from chance alone and with the method's uncertainties.
    DenseMatrix statistical, covariance;
    std::optional<std::size_t> replicas;  ///< The number of replicas behind those, if any.
  };

  struct Alternative {
    std::string name;
    BinValues values;
    BinValues errors;  ///< A cross-check's own, which the result does not share.
    BinValues noise;   ///< Its statistical errors, where they may exceed the result's.
  };

  std::vector<Observable> observables;
  double luminosity = 1;  ///< [pb⁻¹]
  BinValues values;
  BinValues fitted;      ///< The reweighted simulation's truth.
  BinValues prediction;  ///< The simulation's truth, where its cross section is known.
  BinValues truth;       ///< Only pseudo-data have one.
  std::vector<Prediction> predictions;  ///< The simulation, and then the card's.
  Adaptation adaptation;
  double observed_events = 0;
  double background_events = 0;
  // Shares of the reweighted simulation.
  double fakes = 0;         ///< Their share of the selected events.
  double efficiency = 0;    ///< The selected share of the fiducial events.
  double extrapolated = 0;  ///< The fiducial events where hardly any is selected.

  std::vector<Source> sources;
  std::vector<Closure> closures;
  std::vector<Alternative> cross_checks;
  std::vector<Alternative> stresses;  ///< Each one's bias, as if on the measured values.
  std::size_t pseudo_experiments = 0;
  BinValues coverage;         ///< The share of them whose 68% interval holds the truth.
  double coverage_error = 0;  ///< The error of its mean over the bins.
  std::vector<Check> checks;
  Verdict verdict;

  std::vector<Comparison> comparisons;
  /// These results, with each bin divided by the sum of its spectrum. They have values, truth,
  /// predictions, sources and comparisons.
  std::shared_ptr<const CrossSections> normalised;

  /// Returns the observables after the fiducial one, without any that is normalised and has one
  /// bin.
  [[nodiscard]] std::vector<Observable> spectra() const;
  /// Returns the sum over the sources up to this kind.
  [[nodiscard]] DenseMatrix covariance(Source::Kind last = Source::Kind::systematic) const;
  /// Returns the covariance of the `densities`.
  [[nodiscard]] DenseMatrix of_densities(DenseMatrix covariance) const;
  /// Returns a name such as "pT_Z from 0 to 20".
  [[nodiscard]] std::string bin_name(std::size_t index) const;
};

// These let `pack` and `unpack` (base/bytes.hpp) take the results.
inline auto fields(CrossSections::Observable::Slice& a) { return std::tie(a.low, a.high, a.edges); }
inline auto fields(CrossSections::Observable& a) {
  return std::tie(a.name, a.expression, a.unit, a.edges, a.first, a.slice_expression, a.slice_unit,
                  a.slices, a.is_normalised);
}
inline auto fields(DenseMatrix& a) { return std::tie(a.rows, a.columns, a.values); }
inline auto fields(CrossSections::Prediction& a) {
  return std::tie(a.name, a.values, a.covariance, a.has_rate);
}

/// Sets the checks and the verdict.
void judge(CrossSections& result);

/// Returns tables for the terminal.
std::string summary_text(const CrossSections& result);

Json cross_sections_json(const CrossSections& result);

}  // namespace unsmear
