#include "unsmear/spec/card_sides.hpp"

#include <algorithm>
#include <utility>

#include "unsmear/base/errors.hpp"
#include "unsmear/spec/settings.hpp"

namespace unsmear {
namespace {

Analysis exchanged(Analysis analysis) {
  std::swap(analysis.truth, analysis.reco);
  for (auto& object : analysis.truth) {
    for (const auto& name : std::exchange(object.measures, {})) {
      auto& other = *std::ranges::find(analysis.reco, name, &ObjectSpec::name);
      if (!other.measures.empty()) {
        throw InputError("in a fold, only one reco object may measure '{}'", name);
      }
      other.measures = {object.name};
    }
  }
  return analysis;
}

}  // namespace

Analysis from_card_sides(Analysis analysis) {
  if (!selects_samples(analysis.task)) return analysis;
  if (!analysis.data.truth_files.empty()) {
    throw InputError("task = \"{}\" reads one tree, and takes no data.truth_files",
                     spelling(analysis.task));
  }
  if (analysis.task == Task::generate) {
    if (!analysis.reco.empty() || !analysis.slices.empty()) {
      throw InputError(
          "a generator has no [reco] or [slices]; put what it makes into [truth], of whatever "
          "level");
    }
    analysis.reco = {{no_condition, "0"}};
    return analysis;
  }
  if (!analysis.resonances.empty()) {
    throw InputError(
        "a fold goes particle by particle, and has no [resonances]; in [slices], write their sums");
  }
  if (std::ranges::any_of(analysis.reco,
                          [](const auto& object) { return object.measures.size() > 1; })) {
    throw InputError("in a fold, each reco object is one particle, and measures one");
  }
  return exchanged(std::move(analysis));
}

Analysis fold_of(Analysis unfolding) {
  for (auto& object : unfolding.reco) {
    if (object.measures.size() > 1 ||
        std::ranges::any_of(unfolding.resonances, [&](const auto& own) {
          return std::ranges::count(object.measures, own.name) > 0;
        })) {
      throw InputError(
          "an INN maps particle to particle, so each reco object is one, and measures one; reco.{} "
          "does not",
          object.name);
    }
  }
  for (auto& object : unfolding.truth) object = {object.name, object.from};
  return exchanged({.task = Task::fold,
                    .data = unfolding.data,
                    .definitions = unfolding.definitions,
                    .truth = unfolding.truth,
                    .reco = unfolding.reco,
                    .selection = unfolding.selection,
                    .network = {.coordinates = unfolding.network.coordinates,
                                .whitening = unfolding.network.whitening}});
}

Analysis to_card_sides(Analysis analysis) {
  if (analysis.task == Task::generate) analysis.reco.clear();
  return analysis.task == Task::fold ? exchanged(std::move(analysis)) : analysis;
}

}  // namespace unsmear
