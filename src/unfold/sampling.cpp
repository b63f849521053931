#include "unsmear/unfold/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/base/text.hpp"

namespace unsmear {
namespace {

/// The significance and the name of what differs: single conditions, or else their combinations.
std::vector<std::pair<double, std::string>> reco_differences(const ModelContent& model,
                                                             const RecoProfile& events) {
  // Chance passes the first limit once in 10⁶ histograms, and so in at most one file in 2,000. The
  // second spares large files a warning for a difference that does not matter.
  const auto counts = [](const RecoProfile::Difference& difference, double least_distance) {
    return difference.significance > 4.8 && difference.distance > least_distance;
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
  auto differing = reco_differences(model.content(), events);
  if (differing.empty()) return std::nullopt;
  std::ranges::sort(differing, std::greater());
  std::vector<std::string> names;
  for (const auto& [significance, name] : differing) {
    if (names.size() < 3 && std::ranges::find(names, name) == names.end()) names.push_back(name);
  }
  if (model.content().analysis.task == Task::fold) {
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

}  // namespace

std::vector<double> sample_in_parallel(const Model& model, std::span<const double> reco,
                                       std::span<const double> weights, const Draw& draw,
                                       std::span<std::uint8_t> flags, RecoProfile& profile) {
  const std::size_t events = flags.size();
  const std::size_t in = model.reco_side().width(), out = draw.samples * model.truth_side().width();
  // Whole panels of events, or with very many samples single events, which then fill the panels.
  // An accelerator needs more samples to be worth a call.
  const std::size_t tile = model.is_accelerated() ? std::max<std::size_t>(4096 / draw.samples, 1)
                           : draw.samples > 256   ? 1
                                                  : round_up(1024 / draw.samples);
  std::vector<double> truth(events * out);
  std::vector profiles(round_up(events, tile) / tile, profile.blank());

  parallel_for(profiles.size(), [&](std::size_t i) {
    const std::size_t first = i * tile, count = std::min(tile, events - first);
    model.sample_rows(reco.subspan(first * in, count * in),
                      {draw.samples, draw.seed, draw.event + first},
                      std::span(truth).subspan(first * out, count * out),
                      flags.subspan(first, count), &profiles[i], weights.subspan(first, count));
  });
  for (const auto& part : profiles) profile.add(part);
  return truth;
}

Model with_selection(const Model& model, const Analysis& analysis) {
  ModelContent content = model.content();
  content.analysis.selection = analysis.selection;
  content.analysis.definitions = analysis.definitions;
  content.analysis.truth = analysis.truth;
  return Model(std::move(content));
}

std::vector<std::string> sampling_warnings(const Model& model, const FlagCounts& counts,
                                           const RecoProfile& events) {
  std::vector<std::string> warnings;
  if (counts.outside > 0) {
    warnings.push_back(
        formatted("{} of {} events lie far outside the training range; they have flag 4, and "
                  "their samples are an extrapolation",
                  counts.outside, counts.events));
  }
  if (counts.crowded > 0) {
    std::vector<std::string> limits;
    for (const auto& slot : model.reco_side().slots()) {
      if (slot.kind == Slot::Kind::collection) {
        limits.push_back(formatted("{} {}", slot.size, slot.name));
      }
    }
    warnings.push_back(
        formatted("{} of {} events have more than the {} that the model takes; they have flag 8, "
                  "and are unfolded as if they had only the hardest ones",
                  counts.crowded, counts.events, join(limits, " or ")));
  }
  if (counts.unsolved > 0) {
    warnings.push_back(
        formatted("for {} of {} events the model finds no physical sample; they have flag 1, and "
                  "their samples are NaN",
                  counts.unsolved, counts.events));
  }
  if (auto warning = prior_warning(model, events)) warnings.push_back(std::move(*warning));
  return warnings;
}

void check_momentum_scale(const Model& model, std::span<const double> reco) {
  const auto& c = model.content().coordinates;
  const auto pt = std::ranges::find(
      c.conditions, c.is_cartesian() ? Feature::Kind::energy : Feature::Kind::log_pt,
      [](const auto& condition) { return condition.feature.kind; });
  const auto in_gev = [&](double value) { return c.is_cartesian() ? value : std::expm1(value); };
  if (pt == c.conditions.end()) return;
  std::vector<double> values, view;
  for (std::size_t first = 0; first < reco.size(); first += c.reco.width()) {
    if ((c.reco.flags(&reco[first]) & flag::invalid) != 0) continue;
    view.clear();
    DealtEvent(c.dealing, c.reco, &reco[first]).append_view(0, view);
    const double value = in_gev(pt->feature.value(view.data()));
    if (std::isfinite(value)) values.push_back(value);
  }
  if (values.empty()) return;
  std::ranges::sort(values);
  const double ours = values[values.size() / 2], trained = in_gev(pt->map.from_normal(0));
  if (ours > 200 * trained || 200 * ours < trained) {
    throw InputError(
        "{0} is typically {1:.3g} GeV here, but was {2:.3g} GeV in the training; if the file is in "
        "{3}, add --set data.unit={3}",
        pt->feature.name, ours, trained, ours > trained ? "MeV" : "GeV");
  }
}

}  // namespace unsmear
