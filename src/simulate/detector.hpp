#pragma once

#include <map>
#include <string>
#include <vector>

#include "unsmear/simulate/delphes_chain.hpp"
#include "unsmear/simulate/substructure.hpp"

class Candidate;

namespace unsmear {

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
