#pragma once

#include "unsmear/exec/options.hpp"

namespace unsmear {

struct UnfoldOptions {
  std::filesystem::path model;
  EventSources data;
  std::size_t samples = 20;
  /// The number of a Bayesian model's sampled network, or of one flow of an ensemble. Without one,
  /// the mean network or the whole ensemble is used.
  std::optional<std::uint64_t> network;
  OutputTarget output;
  Sharing sharing;
  RunOptions run;
  bool medians = false;      ///< Whether to write each event's `PosteriorSummaries` too.
  bool log_density = false;  ///< Whether to write each sample's.
};

void unfold(const UnfoldOptions& options, const Monitor& monitor);

struct FoldOptions : UnfoldOptions {};

/// Samples the reco objects of each truth event.
void fold(const FoldOptions& options, const Monitor& monitor);

struct GenerateOptions {
  std::filesystem::path model;
  std::size_t events = 0;
  std::optional<std::uint64_t> network;  ///< As in `UnfoldOptions`.
  OutputTarget output;
  Sharing sharing;
  RunOptions run;
};

void generate(const GenerateOptions& options, const Monitor& monitor);

}  // namespace unsmear
