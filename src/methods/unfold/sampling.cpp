#include "unsmear/unfold/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/base/quantile.hpp"
#include "unsmear/base/text.hpp"

namespace unsmear {
namespace {

/// Returns the significance and the name of what differs: single conditions, or else their
/// combinations.
std::vector<std::pair<double, std::string>> reco_differences(const ModelParts& model,
                                                             const RecoProfile& events) {
  // Chance passes the first limit once in 10⁶ histograms, and so in at most one file in 2,000. The
  // second spares large files a warning for a difference that does not matter.
  const auto counts = [](const RecoProfile::Difference& difference, double min_distance) {
    return difference.significance > 4.8 && difference.distance > min_distance;
  };
  const auto& conditions = model.coordinates.conditions;
  std::vector<std::pair<double, std::string>> differing;
  for (std::size_t i = 0; i < conditions.size(); ++i) {
    if (conditions[i].feature.depends_on_precision()) continue;
    if (const auto difference = model.profile.difference(events, i); counts(difference, 0.02)) {
      differing.emplace_back(difference.significance, conditions[i].feature.name);
    }
  }
  if (!differing.empty()) return differing;
  for (const auto& difference : model.profile.joint_differences(events)) {
    // Coarse cells show only about three quarters of a changed correlation.
    if (!counts(difference, 0.015)) continue;
    const auto& name = conditions[difference.first].feature.name;
    differing.emplace_back(difference.significance,
                           difference.first == difference.second
                               ? name + " given the other variables"
                               : formatted("the correlation of {} and {}", name,
                                           conditions[difference.second].feature.name));
  }
  return differing;
}

std::optional<std::string> prior_warning(const Model& model, const RecoProfile& events) {
  auto differing = reco_differences(model.parts(), events);
  if (differing.empty()) return std::nullopt;
  std::ranges::sort(differing, std::greater());
  std::vector<std::string> names;
  for (const auto& [significance, name] : differing) {
    if (names.size() < 3 && std::ranges::find(names, name) == names.end()) names.push_back(name);
  }
  if (model.parts().analysis.task == Task::fold) {
    return formatted(
        "these events differ from the training's, most in {} ({:.0f} sigma). A fold takes each "
        "event to pass the selection, and does not apply its efficiency",
        join(names), differing[0].first);
  }
  return formatted(
      "these events differ from the simulation at reco level, most in {} ({:.0f} sigma). The "
      "result leans on the simulation's prior, and is pulled towards the simulated truth",
      join(names), differing[0].first);
}

std::vector<std::string> describe_sampling(const Model& model, const FlagCounts& counts,
                                           const RecoProfile& events, bool with_consequences) {
  std::vector<std::string> texts, limits;
  const auto add = [&](std::int64_t count, const std::string& finding, const char* consequence) {
    if (count > 0) texts.push_back(with_consequences ? finding + "; " + consequence : finding);
  };
  for (const auto& slot : model.given_schema().slots()) {
    if (slot.kind == Slot::Kind::collection)
      limits.push_back(formatted("{} {}", slot.size, slot.name));
  }
  add(counts.outside,
      formatted("{} of {} events lie far outside the training range", counts.outside,
                counts.events),
      "they have flag 4, and their samples are an extrapolation");
  add(counts.crowded,
      formatted("{} of {} events have more than the {} that the model takes", counts.crowded,
                counts.events, join(limits, " or ")),
      "they have flag 8, and are unfolded as if they had only the hardest ones");
  add(counts.unsolved,
      formatted("for {} of {} events the model finds no physical sample", counts.unsolved,
                counts.events),
      "they have flag 1, and their samples are NaN");
  if (auto warning = prior_warning(model, events)) texts.push_back(std::move(*warning));
  return texts;
}

/// Copies the rows of some events between two arrays that hold so many events `in_all`.
template <class T>
void copy_events(const Indices& events, std::size_t in_all, const std::vector<T>& from,
                 std::vector<T>& to) {
  const std::size_t width = from.size() / in_all;
  to.resize(from.size());
  for (const auto e : events) std::copy_n(from.data() + e * width, width, to.data() + e * width);
}

}  // namespace

std::vector<std::pair<Model, Indices>> by_k_fold(const Model& model,
                                                 std::span<const std::int64_t> numbers) {
  std::vector<std::pair<Model, Indices>> all;
  for (const auto& member : model.parts().k_folds) all.emplace_back(member, Indices());
  for (std::size_t e = 0; e < numbers.size(); ++e)
    all[k_fold_of(numbers[e], all.size())].second.push_back(e);
  std::erase_if(all, [](const auto& own) { return own.second.empty(); });
  return all;
}

std::vector<double> sample_in_parallel(const Model& model, std::span<const double> given,
                                       const Draw& draw, std::span<std::uint8_t> flags,
                                       RecoProfile* profile, std::span<const double> weights,
                                       BestAssignments* best,
                                       std::span<const std::int64_t> numbers) {
  if (!numbers.empty() && !model.parts().k_folds.empty()) {
    std::vector<double> samples;
    for (const auto& [member, own] : by_k_fold(model, numbers)) {
      // A member passes over the others' events, so each event keeps its random numbers.
      std::vector<std::uint8_t> masked(flags.size(), flag::unselected);
      for (const auto e : own) masked[e] = flags[e];
      BestAssignments found;
      copy_events(own, flags.size(),
                  sample_in_parallel(member, given, draw, masked, profile, weights,
                                     best != nullptr ? &found : nullptr),
                  samples);
      for (const auto e : own) flags[e] = masked[e];
      if (best == nullptr) continue;
      copy_events(own, flags.size(), found.objects, best->objects);
      copy_events(own, flags.size(), found.probabilities, best->probabilities);
    }
    return samples;
  }
  const std::size_t events = flags.size(), in = model.given_schema().width(),
                    out = draw.samples * model.sampled_schema().width();
  // A tile holds whole SIMD batches of events, or a single event if its samples fill such batches.
  // An accelerator needs more samples to be worth a call.
  const std::size_t tile = model.is_accelerated() ? std::max<std::size_t>(4096 / draw.samples, 1)
                           : draw.samples > 256   ? 1
                                                  : round_up(1024 / draw.samples);
  std::vector<double> samples(events * out);
  std::vector<RecoProfile> parts;
  if (profile != nullptr) parts.assign(round_up(events, tile) / tile, profile->blank());
  std::vector<BestAssignments> found(best != nullptr ? round_up(events, tile) / tile : 0);
  parallel_ranges(events, tile, [&](std::size_t first, std::size_t count) {
    model.sample_rows(given.subspan(first * in, count * in),
                      {draw.samples, draw.seed, draw.event + first},
                      std::span(samples).subspan(first * out, count * out),
                      flags.subspan(first, count), parts.empty() ? nullptr : &parts[first / tile],
                      parts.empty() ? weights : weights.subspan(first, count),
                      found.empty() ? nullptr : &found[first / tile]);
  });
  for (const auto& part : parts) profile->add(part);
  for (const auto& [objects, probabilities] : found) {
    std::ranges::copy(objects, std::back_inserter(best->objects));
    std::ranges::copy(probabilities, std::back_inserter(best->probabilities));
  }
  return samples;
}

std::vector<double> sample_events(const Model& model, const Dataset& events, const Draw& draw,
                                  std::span<std::uint8_t> flags, RecoProfile* profile,
                                  BestAssignments* best) {
  const auto own = [&](const auto& all) {
    return all.empty() ? std::span(all) : std::span(all).subspan(draw.event, flags.size());
  };
  return sample_in_parallel(model, events.given().rows(draw.event, flags.size()), draw, flags,
                            profile, own(events.weights), best, own(events.numbers));
}

Model with_selection(const Model& model, const Analysis& analysis) {
  ModelParts parts = model.parts();
  parts.analysis.selection = analysis.selection;
  parts.analysis.definitions = analysis.definitions;
  (analysis.task == Task::fold ? parts.analysis.reco : parts.analysis.truth) = analysis.sampled();
  return Model(std::move(parts));
}

std::vector<std::string> sampling_warnings(const Model& model, const FlagCounts& counts,
                                           const RecoProfile& events) {
  return describe_sampling(model, counts, events, true);
}

std::vector<std::string> sampling_findings(const Model& model, const FlagCounts& counts,
                                           const RecoProfile& events) {
  return describe_sampling(model, counts, events, false);
}

void check_momentum_scale(const Model& model, std::span<const double> given) {
  const auto& c = model.parts().coordinates;
  const auto pt = std::ranges::find(
      c.conditions, c.is_cartesian() ? Feature::Kind::energy : Feature::Kind::log_pt,
      [](const auto& condition) { return condition.feature.kind; });
  const auto in_gev = [&](double value) { return c.is_cartesian() ? value : std::expm1(value); };
  if (pt == c.conditions.end()) return;
  std::vector<double> values, view;
  for (std::size_t first = 0; first < given.size(); first += c.given.width()) {
    if ((c.given.flags(&given[first]) & flag::invalid) != 0) continue;
    view.clear();
    AssignedEvent(c.jet_assignment, c.given, &given[first]).append_view(0, view);
    values.push_back(in_gev(pt->feature.value(view.data())));
  }
  // Without a finite value the median is NaN, which passes.
  const double ours = median(std::move(values)), trained = in_gev(pt->map.from_normal(0));
  if (ours > 200 * trained || 200 * ours < trained) {
    throw InputError(
        "{0} is typically {1:.3g} GeV here, but was {2:.3g} GeV in the training; if the file is in "
        "{3}, add --set data.unit={3}",
        pt->feature.name, ours, trained, ours > trained ? "MeV" : "GeV");
  }
}

}  // namespace unsmear
