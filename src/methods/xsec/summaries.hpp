#pragma once

#include <optional>
#include <span>
#include <vector>

#include "unsmear/nn/networks.hpp"
#include "unsmear/reweight/peak_search.hpp"
#include "unsmear/train/fit.hpp"
#include "unsmear/xsec/truth_binning.hpp"

namespace unsmear {

/// A view of selected events and their weights. Without keys, the rows' numbers serve.
struct RecoRows {
  const EventTable& events;
  std::span<const double> weights;
};

/// Reco events as they are compared.
struct SeenEvents {
  PlacedEvents placed;
  BinIndices bin_indices;         ///< They refer to the published bins.
  std::vector<float> conditions;  ///< A row for each event, in its likeliest assignment.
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
    const Model* model;  ///< Assigns the jets. Without one, they are taken in order.
    const Variables& variables;
    const TruthBinning* binning = nullptr;  ///< Null where no spectra are measured.
  };

  /// `truth` has the variables of the `simulation`. What `context` refers to must outlive this.
  Summaries(const Context& context, const RecoRows& simulation, const Table& truth,
            const RecoRows& data, const FitOptions& options);

  [[nodiscard]] const Basis& basis() const { return *basis_; }
  /// Returns the narrow peaks that the data show over the simulation. Without spectra there are
  /// none.
  [[nodiscard]] const std::vector<Peak>& excesses() const { return excesses_; }
  [[nodiscard]] SeenEvents see(const EventTable& events) const;

 private:
  /// A rising map from a variable's reco value to the true one of the same quantile.
  struct Calibration {
    std::vector<double> from, to;
  };

  [[nodiscard]] std::vector<float> conditions_of(const EventTable& events) const;
  void learn_estimates(const RecoRows& simulation, std::span<const float> conditions,
                       const Table& truth, FitOptions options);
  [[nodiscard]] Variables::Values candidates(const EventTable& events,
                                             std::span<const float> conditions) const;
  /// Returns the measured variables on the scale of their truth, in which they are binned.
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
