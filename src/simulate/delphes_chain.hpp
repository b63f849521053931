#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "unsmear/base/random.hpp"
#include "unsmear/simulate/generator.hpp"

class TObjArray;

namespace unsmear {

/// The modules of a Delphes card. Each runs only when an array is asked for that depends on it, and
/// draws from a random stream of its own, so that what else runs does not change its result.
/// Delphes keeps global state: make one for each process.
class DelphesChain {
 public:
  struct Array {
    const TObjArray* candidates = nullptr;
    std::vector<std::size_t> modules;  ///< Those that must run for it, in order.
  };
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
  /// All, as "Module/array".
  [[nodiscard]] std::vector<std::string> array_names() const;

  /// Announces that an array will be read. Taggers have no output, but mark the jets of other
  /// modules, so `with_tags` runs all modules.
  Array use(const std::string& name, bool with_tags);

  /// Whether the arrays in use need more than the stable particles.
  [[nodiscard]] bool needs_whole_record() const;

  void begin_event(std::span<const RecordEntry> record, Random random);
  const TObjArray& fill(const Array& array);

 private:
  struct State;
  State* state_;  ///< Never freed: ROOT and the modules point into it until the process ends.
};

}  // namespace unsmear
