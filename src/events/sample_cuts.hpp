#pragma once

#include <span>
#include <vector>

#include "unsmear/events/expression.hpp"
#include "unsmear/events/paired_sample.hpp"

// The selection, for a task that samples the side on which it cuts.

namespace unsmear {

/// The card's cuts that read only the sampled objects. The others have shaped the training events,
/// and the flow follows them as it follows anything else.
class SampleCuts {
 public:
  /// The side must outlive this.
  SampleCuts(const Analysis& analysis, const Side& sampled);

  [[nodiscard]] bool admit(const double* row) const;
  /// The names of the other cuts.
  [[nodiscard]] const std::vector<std::string>& others() const { return others_; }

 private:
  const Side& side_;
  std::vector<Expression> cuts_;
  std::vector<std::string> others_;
};

/// Gives each particle of a fold that has no `pt_min` or `eta_max` the extreme that the sample
/// shows, so that cuts made before the file was written hold too. Throws InputError for a
/// collection.
void learn_limits(Analysis& analysis, const PairedSample& sample);

}  // namespace unsmear
