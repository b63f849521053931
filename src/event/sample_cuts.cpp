#include "unsmear/event/sample_cuts.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/setting.hpp"
#include "unsmear/expr/definitions.hpp"

namespace unsmear {

SampleCuts::SampleCuts(const Analysis& analysis, const EventSchema& sampled) : schema_(sampled) {
  if (!analysis.selects_samples() || analysis.selection.empty()) return;
  const ObjectBinder binder(analysis, analysis.sampled());
  // Missing values show each cut's form, and cannot be at fault themselves.
  const Batch probe = sampled.unpack(std::vector(sampled.width(), std::nan("")));
  for (const auto& [name, text] : analysis.selection) {
    Expression cut;
    try {
      cut = binder.bind(text);
      std::vector<std::string> names;
      collect_names(cut, names);
      for (const auto& object : names) std::ignore = sampled.slot(object);
    } catch (const InputError& error) {
      others_.push_back({name, text, error.what()});
      continue;
    }
    in_context("selection." + name, [&] { evaluate_numbers(cut, probe); });
    cuts_.push_back(std::move(cut));
  }
}

bool SampleCuts::admit(const double* row) const {
  if (cuts_.empty()) return true;
  const Batch objects = schema_.unpack({row, schema_.width()});
  return std::ranges::all_of(
      cuts_, [&](const auto& cut) { return is_true(evaluate_numbers(cut, objects)[0]); });
}

void check_changed_cuts(const Analysis& trained, const Analysis& changed,
                        const EventSchema& sampled, CutsApply apply) {
  const SampleCuts before(trained, sampled), after(changed, sampled);
  for (const auto& [name, text, reason] : after.others()) {
    const auto known = std::ranges::find(before.others(), name, &SampleCuts::Other::name);
    if (known != before.others().end() &&
        (known->text == text || apply == CutsApply::to_samples_and_files)) {
      continue;
    }
    throw InputError("selection.{} cuts on the samples, which have only the objects of [{}]: {}",
                     name, spelling(changed.sampled_level()), reason);
  }
}

void learn_limits(Analysis& analysis, const Dataset& sample) {
  if (analysis.task != Task::fold) return;
  for (auto& object : analysis.reco) {
    const Slot& slot = sample.sampled().schema.slot(object.name);
    if (slot.kind == Slot::Kind::collection) {
      throw InputError(
          "reco.{0} is a list, but a fold makes a fixed number of particles; name each, as in "
          "{0}[0]",
          object.name);
    }
    if (slot.kind != Slot::Kind::particle) continue;
    double pt = 1e6, eta = 1e-3;
    for (std::size_t e = 0; e < sample.size(); ++e) {
      const auto p = slot.particle(sample.sampled()[e]);
      pt = std::min(pt, p.pt());
      eta = std::max(eta, std::abs(p.eta()));
    }
    object.pt_min = object.pt_min.value_or(pt);
    object.eta_max = object.eta_max.value_or(std::min(eta, 100.0));
  }
}

}  // namespace unsmear
