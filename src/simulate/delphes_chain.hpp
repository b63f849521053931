#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "unsmear/base/random.hpp"
#include "unsmear/simulate/generator.hpp"

class TObjArray;

namespace unsmear {

/// The modules of a Delphes card. One is skipped only if nothing in use depends on its output, and
/// each draws from a random stream of its own, so that an array holds the same whichever others are
/// in use. Delphes keeps global state: make one for each process.
class DelphesChain {
 public:
  /// What the card's TreeWriter would write.
  struct Branch {
    std::string array;  ///< As "Module/array".
    std::string type;
  };

  /// Throws InputError for a bad Delphes card or parameter.
  explicit DelphesChain(const Simulation& simulation);
  DelphesChain(const DelphesChain&) = delete;
  DelphesChain& operator=(const DelphesChain&) = delete;

  [[nodiscard]] const std::map<std::string, Branch>& branches() const;
  /// Names all arrays, as "Module/array".
  [[nodiscard]] std::vector<std::string> array_names() const;

  /// Returns an array, which `process` fills from then on.
  const TObjArray& use(const std::string& name);

  /// Returns whether the arrays in use need more than the stable particles.
  [[nodiscard]] bool needs_whole_record() const;

  void process(std::span<const RecordEntry> record, Random random);

 private:
  struct State;
  State* state_;  ///< Never freed: ROOT and the modules point into it until the process ends.
};

}  // namespace unsmear
