#pragma once

#include <span>
#include <vector>

#include "unsmear/xsec/variables.hpp"

// Numbers that tell what a reco event says about each truth variable. Data and simulation are
// compared in them. They depend on the reco event alone, so a poor choice makes that comparison
// less sharp, but does not bias it.
//
// The flow's answers would be sharper than reconstructed values. But on its own training events
// they lean towards the truth, which hides about a tenth of a shift of the W's mass.

namespace unsmear {

/// What a model makes of reco events without drawing samples.
struct RecoView {
  RecoView(const Model& model, const Variables& variables, std::span<const double> reco_rows);

  std::vector<float> conditions;  ///< A row for each event, of its likeliest deal.
  /// Each variable as reconstructed or, where nothing measures it, at the image of the flow's
  /// latent origin. Then the conditions that add to those.
  Table candidates;
};

/// The candidates that vary, and do not just repeat an earlier one.
class Summaries {
 public:
  static constexpr std::size_t most = 40;

  /// The knots follow the mean of the two distributions, so that they resolve both.
  Summaries(const RecoView& simulation, std::span<const double> simulation_weights,
            const RecoView& data, std::span<const double> data_weights);

  /// The number of knots of each.
  [[nodiscard]] Indices sizes() const;
  [[nodiscard]] std::vector<Places> place(const RecoView& events) const;

 private:
  Indices chosen_;
  std::vector<Knots> knots_;
};

}  // namespace unsmear
