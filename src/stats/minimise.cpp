#include "unsmear/stats/minimise.hpp"

#include <Minuit2/FCNBase.h>
#include <Minuit2/FunctionMinimum.h>
#include <Minuit2/MnMigrad.h>
#include <Minuit2/MnPrint.h>

#include <cmath>
#include <string>

namespace unsmear {
namespace {

namespace minuit = ROOT::Minuit2;

/// Hands the function to Minuit2, and silences Minuit2 for as long as it lives. Minuit2 has a print
/// level for each thread.
struct SilentObjective : minuit::FCNBase {
  explicit SilentObjective(const NegativeLogLikelihood& own) : function(own) {}
  ~SilentObjective() override { minuit::MnPrint::SetGlobalLevel(print_level); }

  double operator()(const std::vector<double>& values) const override {
    return function(values) - offset;
  }
  [[nodiscard]] double Up() const override { return 0.5; }

  const NegativeLogLikelihood& function;
  double offset = 0;
  int print_level = minuit::MnPrint::SetGlobalLevel(-1);
};

}  // namespace

std::vector<double> minimise(const NegativeLogLikelihood& function,
                             std::span<const BoundedParameter> parameters) {
  SilentObjective objective(function);
  minuit::MnUserParameterState state;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const auto [start, step, low, high] = parameters[i];
    if (low < high) {
      state.Add(std::to_string(i), start, step, low, high);
    } else {
      state.Add(std::to_string(i), start);
    }
  }
  if (state.VariableParameters() == 0) return state.Params();
  // MIGRAD stops where the estimated distance to the minimum is below 10⁻³ × the tolerance.
  constexpr double tolerance = 1e-5;
  // It also stops early where it takes 10⁻⁷ of the function's value for rounding, which is far too
  // much for a sum over many events. So it sees the change from the start, and if that is still
  // large, it starts once more from its result.
  for (int pass = 0; pass < 2; ++pass) {
    objective.offset = function(state.Params());
    const auto minimum = minuit::MnMigrad(objective, state)(0, tolerance);
    state = minimum.UserState();
    if (std::abs(minimum.Fval()) < 1e3) break;
  }
  return state.Params();
}

}  // namespace unsmear
