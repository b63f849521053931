#pragma once

#include <optional>
#include <span>
#include <vector>

#include "unsmear/learn/fit.hpp"
#include "unsmear/reweight/peak_search.hpp"
#include "unsmear/runtime/networks.hpp"
#include "unsmear/xsec/fit_bins.hpp"

namespace unsmear {

/// Selected events. Without keys, the rows' numbers serve.
struct RecoRows {
  std::span<const double> rows;
  std::span<const double> weights;
  std::span<const std::uint64_t> keys;
};

/// Reco events as they are compared.
struct SeenEvents {
  PlacedEvents placed;
  Cells cells;                    ///< Of the published bins.
  std::vector<float> conditions;  ///< A row for each event, of its likeliest deal.
};

/// Numbers that tell what a reco event says about each truth variable, and the basis on them in
/// which data and simulation are compared. They depend on the reco event alone, so a poor choice
/// makes the comparison less sharp, but does not bias it.
///
/// They are each variable as reconstructed, or as a regression estimates it where nothing measures
/// it directly, and then some of the flow's conditions. On its own training events a network leans
/// towards the truth, which would hide part of a difference. So there are two, and each event is
/// given to the one that has not learned from events with its half of the keys.
class Summaries {
 public:
  struct Context {
    const Coordinates& coordinates;
    const Model* model;  ///< Deals the events. Without one, members are taken in order.
    const Variables& variables;
    const Binning* binning = nullptr;  ///< Null without spectra, as is the next.
    const FitBins* fit_bins = nullptr;
  };

  /// `truth` has the variables of the `simulation`. What `context` refers to must outlive this.
  Summaries(const Context& context, const RecoRows& simulation, const Table& truth,
            const RecoRows& data, const FitOptions& options);

  [[nodiscard]] const Basis& basis() const { return *basis_; }
  /// The narrow peaks that the data show over the simulation. Without spectra there are none.
  [[nodiscard]] const std::vector<Peak>& excesses() const { return excesses_; }
  [[nodiscard]] SeenEvents see(const RecoRows& events) const;

 private:
  /// A rising map from a variable's reco value to the true one of the same quantile.
  struct Calibration {
    std::vector<double> from, to;
  };

  [[nodiscard]] std::vector<float> conditions_of(std::span<const double> rows) const;
  void learn_estimates(const RecoRows& simulation, std::span<const float> conditions,
                       const Table& truth, FitOptions options);
  [[nodiscard]] Variables::Values candidates(const RecoRows& events,
                                             std::span<const float> conditions) const;
  /// The measured variables on the scale of their truth, in which they are binned.
  [[nodiscard]] Table calibrated(const Table& candidates) const;
  void choose(const Table& candidates, std::span<const double> weights);
  /// Keeps those in the chosen variables, and returns them as the basis sees them.
  std::vector<Peak> take_excesses(std::span<const Excess> excesses);

  Context context_;
  Indices estimated_;  ///< The variable of each of the networks' outputs.
  std::vector<std::uint8_t> is_telling_;
  std::vector<Mlp> networks_;
  std::vector<Calibration> calibrations_;
  Indices chosen_;
  std::vector<Peak> excesses_;
  std::optional<Basis> basis_;
};

}  // namespace unsmear
