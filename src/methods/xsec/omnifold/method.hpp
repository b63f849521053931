#pragma once

#include "unsmear/xsec/omnifold/prior.hpp"
#include "unsmear/xsec/reweighting_method.hpp"

namespace unsmear {

/// OmniFold on an experiment's events. Its variables are their positions on the two bases' axes.
class OmnifoldMethod final : public ReweightingMethod {
 public:
  /// The bases and the experiment must outlive this.
  OmnifoldMethod(const Bases& bases, const Experiment& experiment, const OmnifoldSettings& settings,
                 const Monitor& monitor);

  [[nodiscard]] const Solution& nominal() const override { return nominal_; }
  [[nodiscard]] Solution near(const Experiment& experiment) const override;
  [[nodiscard]] Solution anew(const Experiment& experiment,
                              std::optional<Random> random) const override;
  [[nodiscard]] std::vector<double> replica(Fluctuation fluctuation, Random randoms,
                                            std::size_t index) const override;

 private:
  Bases bases_;
  const Experiment& experiment_;
  OmnifoldSettings settings_;
  Monitor quiet_;
  Omnifold omnifold_;
  Solution nominal_;
  mutable std::optional<OmnifoldPrior> prior_;  ///< Made when it is first needed.
  mutable std::vector<double> to_fit_;          ///< The fit's weights less the nominal ones.
};

}  // namespace unsmear
