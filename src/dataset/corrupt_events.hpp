#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "unsmear/event/dataset.hpp"
#include "unsmear/event/quantity.hpp"
#include "unsmear/mapping/phase_space.hpp"

namespace unsmear {

/// Finds the few events that hold a corrupt value, such as a lone −999 or 10³⁰, and sets them
/// aside. A value is corrupt if it is stray (`split_at_gaps`) in a plain number, in a number's
/// difference from what measures it, or in a particle's pT, energy or mass, or if it makes a
/// particle clearly spacelike.
class CorruptEvents {
 public:
  CorruptEvents(const Analysis& analysis, const Dataset& sample);

  /// Returns whether an event of this or any other part of the sample is corrupt. It then counts as
  /// removed.
  bool sets_aside(const Dataset& sample, std::size_t event);
  void remove_from(Dataset& sample);

  /// Returns what `train` says about the events removed so far, if there are any.
  [[nodiscard]] std::optional<std::string> note() const;

 private:
  struct Test {
    Quantity quantity;
    bool reads_sampled = true;
    std::optional<std::size_t> measured_by;  ///< The given number that is subtracted from this one.
    /// Distances count as small below this share of the particles' typical energy.
    double energy_share = 0;
    std::vector<Interval> corrupt;
    std::size_t removed = 0;
    double example = 0;

    [[nodiscard]] double value(const Dataset& sample, std::size_t event) const;
  };

  void add_tests(const EventSchema& schema, const std::string& table, bool reads_sampled);

  std::vector<Test> tests_;
};

}  // namespace unsmear
