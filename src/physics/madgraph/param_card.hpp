#pragma once

#include <map>
#include <string>
#include <vector>

namespace unsmear {

/// A param_card.dat, in the format of the SUSY Les Houches Accord.
class ParamCard {
 public:
  struct Entry {
    /// The block and the indices in lower case: "mass.6", "nmix.1.2", "decay.6".
    std::string name;
    double value = 0;
  };

  /// Entries that are not numbers, such as "Auto", are left out. Throws InputError.
  explicit ParamCard(const std::string& text);

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

  /// Returns the code of a particle as MadGraph names it, or 0. Beside the Standard Model's it
  /// knows those that the card names in a block QNUMBERS.
  [[nodiscard]] int pdg_code(const std::string& name) const;

 private:
  std::vector<Entry> entries_;
  std::map<std::string, int> particles_;
};

}  // namespace unsmear
