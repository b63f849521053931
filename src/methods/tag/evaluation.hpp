#pragma once

#include <span>
#include <string>

#include "unsmear/runtime/tagger_parts.hpp"
#include "unsmear/tag/spectra.hpp"

namespace unsmear {

/// Measures taggers on the same test events, by the protected variables of one analysis.
class TaggerEvaluation {
 public:
  /// The events must outlive it. Throws InputError unless they hold both classes.
  TaggerEvaluation(const TaggerAnalysis& analysis, const Dataset& events);

  /// `scores` are the tagger's for the events.
  void add(std::string name, const Tagger& tagger, std::span<const double> scores);

  [[nodiscard]] TaggerValidation finish(bool is_scan) &&;

 private:
  const Dataset& events_;
  std::vector<std::size_t> places_;
  ProtectedSpectra spectra_;
  TaggerValidation validation_;
};

}  // namespace unsmear
