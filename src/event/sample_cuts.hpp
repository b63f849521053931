#pragma once

#include <cstdint>
#include <vector>

#include "unsmear/event/dataset.hpp"
#include "unsmear/expr/expression.hpp"

// The selection, for a task that samples the level at which it cuts.

namespace unsmear {

/// The card's cuts that read only the sampled objects. The others have shaped the training events,
/// and the flow follows them as it follows anything else.
class SampleCuts {
 public:
  /// A cut that cannot be applied to samples.
  struct Other {
    std::string name;
    std::string text;
    std::string reason;
  };

  /// The schema must outlive this. Throws InputError for a cut that does not fit the objects that
  /// it names.
  SampleCuts(const Analysis& analysis, const EventSchema& sampled);

  [[nodiscard]] bool admit(const double* row) const;
  [[nodiscard]] const std::vector<Other>& others() const { return others_; }

 private:
  const EventSchema& schema_;
  std::vector<Expression> cuts_;
  std::vector<Other> others_;
};

enum class CutsApply : std::uint8_t { to_samples, to_samples_and_files };

/// Throws InputError for a cut of `changed` that samples cannot be held to, unless it is one that
/// shaped the training events. Where it applies to files too, it may read other columns in those.
void check_changed_cuts(const Analysis& trained, const Analysis& changed,
                        const EventSchema& sampled, CutsApply apply);

/// Gives each particle of a fold that has no `pt_min` or `eta_max` the extreme that the sample
/// shows, so that cuts made before the file was written hold too. Throws InputError for a
/// collection.
void learn_limits(Analysis& analysis, const Dataset& sample);

}  // namespace unsmear
