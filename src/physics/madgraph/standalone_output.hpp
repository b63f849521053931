#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

// Reads the parameters and the subprocesses from what MadGraph's `output standalone_cpp` writes.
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

struct MadGraphSubprocess {
  std::vector<int> pdg;      ///< The two incoming particles, then the outgoing ones or zeros.
  std::vector<int> colours;  ///< Empty where the flow is not known.
  /// The number of the folder's subprocesses with these incoming partons. sigmaHat() is their sum.
  std::size_t sharing = 1;
};

/// Returns whether a process or decay of this CPPProcess.cc fixes a helicity, as "z{0}" does.
bool is_polarised(const std::string& source);

/// Returns every choice of flavours and beam order that a folder's CPPProcess.h and .cc compute.
/// Throws InputError.
std::vector<MadGraphSubprocess> subprocesses_in(const std::string& header,
                                                const std::string& source, const ParamCard& card);

}  // namespace unsmear
