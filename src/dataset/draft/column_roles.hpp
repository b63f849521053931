#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "unsmear/base/event_source.hpp"
#include "unsmear/expr/column.hpp"

namespace unsmear {

/// What a column or a particle of a file is, as far as `init` can tell.
enum class ColumnRole : std::uint8_t {
  truth,
  reco,
  label,        ///< A class, a flavour or a match, which only a simulation knows.
  weight,       ///< An event weight or a scale factor.
  bookkeeping,  ///< An identifier, an index or a flag.
  unknown,
};

/// Returns a name in lower-case words: "nGenJet_pt2" is n, gen, jet, pt, 2.
std::vector<std::string> words_of(const std::string& name);

/// Tells roles from the card that `simulate` has left in a file, or else from the names. Nothing is
/// reco without a sign of it, because truth among the inputs gives a model that only seems good.
class ColumnRoles {
 public:
  ColumnRoles(const EventSources& sources, const ColumnSchema& schema, bool has_particles);

  [[nodiscard]] ColumnRole of_particles(const std::string& name) const;
  [[nodiscard]] ColumnRole of_numbers(const std::string& name) const;

  /// Returns whether some name says "reco" or the like, so that one which does not is in doubt.
  [[nodiscard]] bool marks_reco() const { return marks_reco_; }

 private:
  /// Returns whether the file has the same name with a mark of the truth, as x_true is to x.
  [[nodiscard]] bool has_truth_twin(const std::vector<std::string>& words) const;

  std::map<std::string, ColumnRole> simulated_;
  /// The names of the truth without their mark: "top" for GenTop.
  std::vector<std::vector<std::string>> unmarked_truth_;
  bool marks_reco_ = false;
  bool has_particles_;
};

}  // namespace unsmear
