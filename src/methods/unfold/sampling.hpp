#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "unsmear/event/dataset.hpp"
#include "unsmear/runtime/model_parts.hpp"

namespace unsmear {

/// Returns each member of a k-fold model with the events of these `numbers` that it serves.
std::vector<std::pair<Model, Indices>> by_k_fold(const Model& model,
                                                 std::span<const std::int64_t> numbers);

/// Runs `Model::sample_rows` on all threads. The result does not depend on their number. A k-fold
/// model needs the events' `numbers`.
std::vector<double> sample_in_parallel(const Model& model, std::span<const double> given,
                                       const Draw& draw, std::span<std::uint8_t> flags,
                                       RecoProfile* profile = nullptr,
                                       std::span<const double> weights = {},
                                       BestAssignments* best = nullptr,
                                       std::span<const std::int64_t> numbers = {});

/// Does that for as many of the `events` as there are `flags`, from number `draw.event` on.
std::vector<double> sample_events(const Model& model, const Dataset& events, const Draw& draw,
                                  std::span<std::uint8_t> flags, RecoProfile* profile = nullptr,
                                  BestAssignments* best = nullptr);

/// Returns the model whose samples pass the selection of `analysis`, where its task selects
/// samples.
Model with_selection(const Model& model, const Analysis& analysis);

/// What became of the events that were given to the model as usable.
struct FlagCounts {
  std::int64_t events = 0;
  std::int64_t outside = 0;
  std::int64_t unsolved = 0;
  std::int64_t crowded = 0;

  void add(std::uint8_t flags) {
    ++events;
    outside += (flags & flag::outside) != 0 ? 1 : 0;
    crowded += (flags & flag::crowded) != 0 ? 1 : 0;
    unsolved += (flags & flag::invalid) != 0 ? 1 : 0;
  }
};

/// Tells of flagged events, and where the events as a whole differ from the simulation at reco
/// level.
std::vector<std::string> sampling_warnings(const Model& model, const FlagCounts& counts,
                                           const RecoProfile& events);

/// Returns what each of those warnings has found, without what it says of flags and samples.
std::vector<std::string> sampling_findings(const Model& model, const FlagCounts& counts,
                                           const RecoProfile& events);

/// Throws InputError where the momenta look a thousand times too large or too small for the model.
void check_momentum_scale(const Model& model, std::span<const double> given);

}  // namespace unsmear
