#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "unsmear/events/chart.hpp"
#include "unsmear/events/paired_sample.hpp"
#include "unsmear/events/quantity.hpp"

namespace unsmear {

/// Finds the few events that hold a corrupt value, such as a lone −999 or 10³⁰, and sets them
/// aside. A value is corrupt if it is stray (`split_at_gaps`) in a plain number, in a number's
/// difference from what measures it, or in a particle's pT, energy or mass, or if it makes a
/// particle clearly spacelike.
class CorruptEvents {
 public:
  CorruptEvents(const Analysis& analysis, const PairedSample& sample);

  /// Whether an event of this or any other part of the sample is corrupt. It then counts as
  /// removed.
  bool sets_aside(const PairedSample& sample, std::size_t event);
  void remove_from(PairedSample& sample);

  /// What `train` says about the events removed so far, if there are any.
  [[nodiscard]] std::optional<std::string> note() const;

 private:
  struct Test {
    Quantity quantity;
    bool reads_truth = true;
    std::optional<std::size_t> measured_by;  ///< The reco number that is subtracted from it.
    /// Distances count as small below this share of the particles' typical energy.
    double energy_share = 0;
    std::vector<Interval> corrupt;
    std::size_t removed = 0;
    double example = 0;

    [[nodiscard]] double value(const PairedSample& sample, std::size_t event) const;
  };

  void add_tests(const Side& side, const std::string& table, bool reads_truth);

  std::vector<Test> tests_;
};

}  // namespace unsmear
