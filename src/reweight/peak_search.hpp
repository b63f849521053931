#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "unsmear/reweight/knots.hpp"
#include "unsmear/reweight/peaks.hpp"

namespace unsmear {

/// Returns the whole distribution as a bell, if its density falls towards both sides. Where it has
/// clear valleys, so is each part between them that holds none of the `narrow` peaks.
std::vector<Peak> find_bells(std::span<const double> values, std::span<const double> weights,
                             std::span<const Peak> narrow);

/// Returns the pole of a resonance with these masses, or none if they are all the same.
std::vector<Peak> find_pole(std::span<const double> masses, std::span<const double> weights);

/// Finds narrow peaks. Each has events on both sides of it, rises by half or more above them, and
/// is beyond chance. A bell-shaped distribution is itself a peak only `with_bell`.
std::vector<Peak> find_peaks(std::span<const double> values, std::span<const double> weights,
                             bool with_bell = false);

/// A narrow peak in the ratio of the data to the simulation.
struct Excess {
  Peak seen;
  Peak known;  ///< At the same quantile of the truth, and narrower, as the detector widens it.
};

/// Selected events, with a column for each truth variable. It is empty where nothing tells of it.
struct RecoValues {
  const Table& table;
  std::span<const double> weights;
  std::span<const std::uint64_t> keys;  ///< Rows with one key are one event; see `EventGroups`.
};

/// Returns up to eight excesses, the clearest first. `truth` is that of the `simulation`, and its
/// first variables are the `measured` ones.
std::vector<Excess> find_excesses(const RecoValues& data, const RecoValues& simulation,
                                  const Table& truth, std::size_t measured);

}  // namespace unsmear
