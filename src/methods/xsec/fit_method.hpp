#pragma once

#include "unsmear/xsec/reweighting_method.hpp"

namespace unsmear {

/// The fit of reweight/. Its replicas and covariances are propagated to first order.
class FitMethod final : public ReweightingMethod {
 public:
  /// The bases and the experiment must outlive this.
  FitMethod(const Bases& bases, const Experiment& experiment, std::span<const Nuisance> nuisances,
            const Monitor& monitor);

  [[nodiscard]] const WeightFit& fit() const { return fit_; }

  [[nodiscard]] const Solution& nominal() const override { return nominal_; }
  [[nodiscard]] Solution near(const Experiment& experiment) const override;
  [[nodiscard]] Solution anew(const Experiment& experiment,
                              std::optional<Random> random) const override;
  [[nodiscard]] std::vector<double> replica(Fluctuation fluctuation, Random randoms,
                                            std::size_t index) const override;
  [[nodiscard]] DenseMatrix covariance(Fluctuation fluctuation) const override;

  /// Returns the fiducial events' weights where a nuisance's own measurement is off by so many σ.
  [[nodiscard]] std::vector<double> shifted(std::size_t nuisance, double deviations) const;

 private:
  /// Returns the changes of the coefficients in a batch of replicas, each in a row.
  [[nodiscard]] DenseMatrix changes(Fluctuation fluctuation, Random randoms,
                                    std::size_t first) const;
  [[nodiscard]] Functions terms() const;

  const Experiment& experiment_;
  std::vector<Nuisance> nuisances_;
  Monitor quiet_;
  WeightFit fit_;
  Solution nominal_;
  Propagation propagation_;
  // The replicas of a batch share one pass over the events. This is the last batch.
  mutable std::optional<std::pair<Fluctuation, std::size_t>> batch_;
  mutable std::vector<float> relative_changes_, fine_changes_;
  mutable std::optional<FineNoise> fine_noise_;
};

}  // namespace unsmear
