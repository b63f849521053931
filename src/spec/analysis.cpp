#include "unsmear/spec/analysis.hpp"

#include <algorithm>
#include <tuple>

#include "unsmear/base/errors.hpp"

namespace unsmear {

std::vector<std::string> Analysis::counterparts(const ObjectSpec& given) const {
  if (task != Task::fold) return given.measures;
  std::vector<std::string> names;
  for (const auto& object : reco) {
    if (std::ranges::count(object.measures, given.name) > 0) names.push_back(object.name);
  }
  if (names.size() > 1)
    throw InputError("in a fold, only one reco object may measure '{}'", given.name);
  return names;
}

Analysis Analysis::as_fold() const {
  for (const auto& object : reco) {
    if (!object.attributes.empty())
      throw InputError("an INN maps momenta alone, so reco.{} can have no attributes", object.name);
    if (object.measures.size() > 1 || std::ranges::any_of(resonances, [&](const auto& own) {
          return std::ranges::count(object.measures, own.name) > 0;
        })) {
      throw InputError(
          "an INN maps particle to particle, so each reco object is one, and measures one; reco.{} "
          "does not",
          object.name);
    }
  }
  Analysis fold{.task = Task::fold,
                .data = data,
                .definitions = definitions,
                .reco = reco,
                .selection = selection,
                .network = {.coordinates = network.coordinates, .whitening = network.whitening}};
  for (const auto& object : truth) {
    fold.truth.push_back({object.name, object.from});
    std::ignore = fold.counterparts(object);
  }
  return fold;
}

}  // namespace unsmear
