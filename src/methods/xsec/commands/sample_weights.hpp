#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "unsmear/base/monitor.hpp"
#include "unsmear/event/dataset.hpp"
#include "unsmear/xsec/card/cross_section.hpp"

namespace unsmear {

/// One way to weight a sample's rows. The spec's `weight` is the one in effect, not the card's.
struct Weighting {
  SampleSpec spec;
  std::string context;  ///< Names the variation in messages. It is empty for the nominal sample.
};

/// The keys of every row of a sample's files, and its weights in any number of weightings, which
/// are all read together.
class SampleRows {
 public:
  /// `analysis.data` names the files, and the first weighting the `id`.
  SampleRows(std::span<const Weighting> weightings, const Analysis& analysis,
             const Monitor& monitor);

  /// The values of each distinct expression. An empty expression is 1.
  using Values = std::map<std::string, std::vector<double>>;

  struct Rows {
    Values weights;
    Values factors;  ///< `scale_factor` for reco, and `reweight` for truth.
    std::vector<std::uint64_t> keys;
  };

  struct Weights {
    std::span<const double> reco, scale_factors, truth, reweights;
  };
  /// Returns the columns of one of the weightings.
  [[nodiscard]] Weights weights(const SampleSpec& spec) const;

  Rows reco;   ///< A prediction has no reco rows.
  Rows truth;  ///< These equal `reco`, unless the truth has files of its own.
  /// For each reco row, its truth row or `Dataset::no_truth`.
  std::vector<std::size_t> truth_rows;
};

}  // namespace unsmear
