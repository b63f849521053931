#pragma once

#include <span>
#include <vector>

#include "unsmear/base/monitor.hpp"
#include "unsmear/reweight/misfit.hpp"
#include "unsmear/reweight/nuisances.hpp"
#include "unsmear/reweight/prior.hpp"

namespace unsmear {

/// The weight w(truth) = exp(c · φ) with which the simulation describes the data at reco level.
///
/// Gauss-Newton steps minimise rᵀ C⁻¹ r + cᵀ S⁻¹ c, where r compares the sums of the reco basis,
/// and the prior's covariance S adapts. The coefficients c are those of the truth basis, and then
/// the nuisances.
class WeightFit {
 public:
  struct Summary {
    std::vector<double> chi2;  ///< rᵀ C⁻¹ r before each step.
    std::size_t sums = 0;
    double fitted = 0;  ///< The effective number of coefficients.
    bool is_converged = false;
    /// How clearly the data need more than a change of the rate [σ].
    double significance = 0;
  };

  /// A group of terms that the data ask for.
  struct Change {
    const Basis::Group* group;
    double significance;
  };

  /// The samples are not needed afterwards. Throws InputError where the backgrounds leave no
  /// signal.
  WeightFit(const Bases& bases, const Comparison& comparison, std::span<const Nuisance> nuisances,
            const Monitor& monitor);

  [[nodiscard]] const Bases& bases() const { return bases_; }
  [[nodiscard]] const std::vector<double>& coefficients() const { return coefficients_; }
  [[nodiscard]] const Summary& summary() const { return summary_; }
  /// Returns the misfit of the fitted weights, on the samples of the fit.
  [[nodiscard]] Misfit misfit(const Comparison& comparison) const;
  /// Returns the groups that the data ask for, the most significant first.
  [[nodiscard]] std::vector<Change> changes() const;

  /// Returns Σ, the posterior covariance of the apparent coefficients, as `NuisanceResponse` has
  /// them.
  [[nodiscard]] const DenseMatrix& covariance() const { return covariance_; }
  /// Returns whether the data can tell this nuisance from another truth. If not, it stays at 0.
  [[nodiscard]] bool tells(std::size_t nuisance) const { return response_.is_told[nuisance]; }
  /// Returns what 1σ of a nuisance's prior leaves in the coefficients.
  [[nodiscard]] std::vector<double> shift_of(std::size_t nuisance) const;
  /// Returns ∂c / ∂r = Σ Jᵀ C⁻¹.
  [[nodiscard]] const DenseMatrix& gain() const { return gain_; }
  /// Returns what the data leave open: this times standard normal numbers is a possible error of c.
  [[nodiscard]] DenseMatrix open() const;

  struct Refit {
    std::vector<double> coefficients;
    bool is_converged = false;
  };
  /// The fit to samples that are much like the nominal ones, with the same widths, covariance and
  /// derivatives. The nominal samples give the nominal coefficients, and so do data that are just
  /// what the fit expects, if they are said to be.
  enum class Data { observed, expected };
  [[nodiscard]] Refit refit(const Comparison& comparison, Data data) const;

 private:
  struct Step;
  /// Returns Σ for the data's `precision`.
  [[nodiscard]] DenseMatrix posterior(DenseMatrix precision) const;
  /// Returns the prior's pull S⁻¹ c, which leaves the rate free.
  [[nodiscard]] std::vector<double> pull(std::vector<double> coefficients) const;
  void linearise(const FitPoint& point, std::span<const Nuisance> nuisances, Step& step);

  Bases bases_;
  std::vector<double> coefficients_;
  DenseMatrix prior_precision_;  ///< S⁻¹.
  /// The fit misses Σ S⁻¹ c of a true c. This is a root of the covariance of S⁻¹ c.
  DenseMatrix pull_root_;
  Summary summary_;
  DenseMatrix covariance_, gain_;
  std::vector<double> floors_;  ///< The least variance of each sum.
  // These are kept for `refit`.
  NuisanceResponse response_;
  DenseMatrix careful_covariance_, weighted_derivatives_;
  std::vector<double> residuals_;
  double simulated_ = 0;
};

}  // namespace unsmear
