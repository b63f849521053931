#pragma once

#include <map>
#include <string>
#include <vector>

#include "unsmear/base/random.hpp"
#include "unsmear/simulate/generator.hpp"
#include "unsmear/simulate/substructure.hpp"

class Candidate;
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

  /// Returns every array under the name "Module.array", and again under that of its branch.
  [[nodiscard]] std::map<std::string, Branch> lists() const;

  /// Returns an array, which `process` fills from then on.
  const TObjArray& use(const std::string& name);

  void process(const Pythia8::Event& record, Random random);

 private:
  struct State;
  State* state_;  ///< Never freed: ROOT and the modules point into it until the process ends.
};

/// Delphes' objects as the card's expressions see them: lists by falling pT, named as the branch
/// ("Jet") or as the array ("FastJetFinder.jets"), and their fields ("Jet.btag").
class Detector {
 public:
  explicit Detector(const Simulation& simulation);

  /// Returns the names that `column` takes, where the card uses them.
  [[nodiscard]] std::vector<std::string> sources() const;

  void begin_event(const Generator& generator, Random random);
  Column column(const std::string& source);

 private:
  struct Source {
    const TObjArray* array = nullptr;
    bool is_missing_momentum = false;
    std::string field;
  };

  const Substructure& substructure_of(Candidate* jet);

  DelphesChain chain_;
  std::map<std::string, DelphesChain::Branch> lists_;
  std::map<std::string, Source> used_;
  std::map<const Candidate*, Substructure> substructures_;
};

}  // namespace unsmear
