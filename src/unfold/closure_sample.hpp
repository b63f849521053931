#pragma once

#include "unsmear/learn/fit.hpp"
#include "unsmear/runtime/model.hpp"
#include "unsmear/validate/unfolded_sample.hpp"

namespace unsmear {

struct ClosureSample {
  UnfoldedSample sample;
  RecoProfile profile;
  std::vector<std::uint8_t> flags;
};

/// Unfolds test events and gathers all by which the result is judged. `analysis` gives the
/// observables and slices, and `rows` each event's row in its file.
ClosureSample unfold_for_closure(const Model& model, const Analysis& analysis,
                                 const PairedSample& events, std::span<const std::int64_t> rows,
                                 const Draw& draw, const FitOptions& options);

}  // namespace unsmear
