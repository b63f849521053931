#pragma once

#include <cstdint>
#include <vector>

#include "unsmear/base/monitor.hpp"
#include "unsmear/spec/cross_section.hpp"
#include "unsmear/xsec/event_sample.hpp"

namespace unsmear {

/// The weights and keys of every row of a sample's files.
struct SampleRows {
  /// `analysis.data` names the files. `weight` may be empty.
  SampleRows(const SampleSpec& spec, const Analysis& analysis, const std::string& weight,
             const Monitor& monitor);

  struct Side {
    std::vector<double> weights;
    std::vector<double> factors;  ///< `scale_factor` for reco, and `reweight` for truth.
    std::vector<std::uint64_t> keys;
  };

  Side reco;
  Side truth;  ///< The same rows, unless the truth has files of its own.
  /// For each reco row, its truth row or `SampleEvents::no_truth`.
  std::vector<std::size_t> truth_rows;
};

}  // namespace unsmear
