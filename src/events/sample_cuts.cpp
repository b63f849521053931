#include "unsmear/events/sample_cuts.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "unsmear/base/errors.hpp"
#include "unsmear/events/four_vector.hpp"
#include "unsmear/spec/card_sides.hpp"

namespace unsmear {

SampleCuts::SampleCuts(const Analysis& analysis, const Side& sampled) : side_(sampled) {
  if (!selects_samples(analysis.task)) return;
  for (const auto& cut : analysis.selection) {
    try {
      auto expression = parse_expression(cut.text);
      std::vector<std::string> names;
      collect_names(expression, names);
      std::erase(names, "pi");
      if (std::ranges::all_of(names,
                              [&](const auto& name) { return sampled.find(name) != nullptr; })) {
        cuts_.push_back(std::move(expression));
      } else {
        others_.push_back(cut.name);
      }
    } catch (const InputError&) {  // A column's bare name need not be an expression.
      others_.push_back(cut.name);
    }
  }
}

bool SampleCuts::admit(const double* row) const {
  if (cuts_.empty()) return true;
  Batch objects = side_.unpack({row, side_.width()});
  objects.columns.try_emplace("pi", Column{.values = {std::numbers::pi}});
  return std::ranges::all_of(
      cuts_, [&](const auto& cut) { return is_true(evaluate_numbers(cut, objects)[0]); });
}

void learn_limits(Analysis& analysis, const PairedSample& sample) {
  if (analysis.task != Task::fold) return;
  for (auto& object : analysis.truth) {
    const Slot& slot = sample.truth_side.slot(object.name);
    if (slot.kind == Slot::Kind::collection) {
      throw InputError(
          "reco.{0} is a list, but a fold makes a fixed number of particles; name each, as in "
          "{0}[0]",
          object.name);
    }
    if (slot.kind != Slot::Kind::particle) continue;
    double pt = 1e6, eta = 1e-3;
    for (std::size_t e = 0; e < sample.events(); ++e) {
      const auto p = FourVector::load(sample.truth(e) + slot.offset);
      pt = std::min(pt, p.pt());
      eta = std::max(eta, std::abs(p.eta()));
    }
    object.pt_min = object.pt_min.value_or(pt);
    object.eta_max = object.eta_max.value_or(std::min(eta, 100.0));
  }
}

}  // namespace unsmear
