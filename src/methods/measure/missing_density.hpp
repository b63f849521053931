#pragma once

#include <array>
#include <optional>
#include <span>

#include "unsmear/mapping/quantile_map.hpp"
#include "unsmear/measure/object_sources.hpp"
#include "unsmear/nn/networks.hpp"
#include "unsmear/nn/scaler.hpp"

namespace unsmear {

/// What a missing pT is expected to be.
enum class MissingGuess {
  balance,  ///< Minus the sum of all objects.
  partons,  ///< What their single objects leave of the particles that it measures.
};
constexpr const char* spelled(MissingGuess) { return "balance partons"; }

/// Some events' missing pT, less a guess and in the frame of that.
///
/// A cut at pT = c is closed by the map pT² → pT² − c², which keeps areas. The density is therefore
/// 0 below the cut, and normalised above it.
struct MissingRows {
  MissingRows(const Topology& topology, std::span<const EventPair> pairs, MissingGuess guess);

  /// Returns the missing pT that has this residual in event i.
  [[nodiscard]] FourVector restore(std::size_t i, double along, double across) const;

  double pt_min;
  std::vector<ObjectSource> frames;
  std::vector<double> guesses;                   ///< Their lengths.
  std::array<std::vector<double>, 2> residuals;  ///< Along the guess, and across it.
  std::vector<float> inputs;
};

/// p(missing pT | parton event, all other reco objects), in d²pT.
struct MissingDensity {
  MissingGuess guess = MissingGuess::balance;
  Scaler scaler;
  std::array<QuantileMap, 2> maps;
  std::optional<Flow> flow;

  /// Returns the flow's points. Unless empty, `log_dets` grow by the log of their Jacobians.
  [[nodiscard]] std::vector<float> points(const MissingRows& rows,
                                          std::span<double> log_dets = {}) const;

  /// Adds each pair's log density to its term.
  void add_logs(const Topology& topology, std::span<const EventPair> pairs,
                std::span<double> terms) const;

  /// Gives the `events`, which have all their other objects, a missing pT.
  void draw(const Topology& topology, std::span<const PartonEvent> partons,
            std::span<RecoEvent> events, std::span<Random> streams) const;
};

}  // namespace unsmear
