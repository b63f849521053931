#include "unsmear/reconstruction/reconstructor.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "unsmear/base/log_terms.hpp"
#include "unsmear/reconstruction/recoil_integral.hpp"

namespace unsmear {
namespace {

using Grade = Proposals::Grade;

/// So many proposals at once fill the SIMD batches of most steps, and stay in cache.
constexpr std::size_t proposals_in_tile = 512;
constexpr std::size_t max_tries = 400;
/// They give Z to about 4%.
constexpr std::size_t normalising_draws = 1024;

std::vector<RecoObjects> objects_of(const DecayChains& chains,
                                    std::span<const double* const> rows) {
  std::vector<RecoObjects> all;
  all.reserve(rows.size());
  for (const double* row : rows) all.emplace_back(chains, row);
  return all;
}

/// Returns a stream that an event's own momenta decide, so that the errors of many events cancel.
Random stream_of(const RecoObjects& reco) {
  return Random(std::bit_cast<std::uint32_t>(static_cast<float>(reco.total.e)));
}

double sigmoid(double logit) { return 1 / (1 + std::exp(-logit)); }

/// A sample that is being drawn. While none of its proposals is accepted, it keeps one of the best
/// grade, with a probability in proportion to α.
struct PendingSample {
  std::size_t index = 0, tries = 0;
  double total = 0;
};

}  // namespace

Reconstructor::Reconstructor(const Reconstruction& model, const Coordinates& coordinates,
                             std::span<const double* const> given)
    : model_(model),
      coordinates_(coordinates),
      events_(objects_of(model.chains, given)),
      trees_(model.chains, model.assignment ? &*model.assignment : nullptr, events_) {}

// The events' plans differ, so each round serves the kind of step for which the most are waiting.
void Reconstructor::build(std::vector<PartialEvent>& partials, std::span<Random> streams,
                          std::vector<bool>& is_physical) const {
  const auto& kinds = model_.plans.kinds();
  std::vector<Indices> waiting(kinds.size());
  std::vector<const BuildPlan*> plans(partials.size());
  Indices places(partials.size());
  const auto go_on = [&](std::size_t i) {
    for (; places[i] < plans[i]->size(); ++places[i]) {
      const BuildStep& step = (*plans[i])[places[i]];
      if (step.kind != BuildStep::no_kind) return waiting[step.kind].push_back(i);
      if (!partials[i].advance(step, nullptr)) return;
    }
    is_physical[i] = true;
  };
  for (std::size_t i = 0; i < partials.size(); ++i) {
    plans[i] = &model_.plans.of(partials[i].objects);
    go_on(i);
  }

  std::vector<float> features, points;
  std::vector<Origin> origins;
  std::vector<Random> own_streams;
  std::vector<double> coordinates;
  while (!waiting.empty()) {
    const std::size_t kind =
        std::ranges::max_element(waiting, {}, &Indices::size) - waiting.begin();
    const Indices batch = std::exchange(waiting[kind], {});
    if (batch.empty()) return;
    const StepFlow& flow = model_.steps[kind];
    if (flow.flows.empty()) continue;
    features.clear();
    origins.clear();
    own_streams.clear();
    for (const auto i : batch) {
      describe_step(model_.chains, *plans[i], (*plans[i])[places[i]], partials[i], features,
                    origins);
      own_streams.push_back(streams[i]);
    }
    flow.scaler.apply(features);
    points.resize(origins.size());
    draw_from_mixture(flow.flows, features, 1, own_streams, points);
    const auto& axes = kinds[kind].axes;
    coordinates.resize(axes.size());
    for (std::size_t j = 0; j < batch.size(); ++j) {
      const std::size_t i = batch[j];
      streams[i] = own_streams[j];
      for (std::size_t c = 0; c < axes.size(); ++c) {
        const std::size_t at = j * axes.size() + c;
        coordinates[c] = origins[at].from_line(axes[c], flow.is_absolute[c],
                                               flow.maps[c].from_normal(points[at]));
      }
      if (partials[i].advance((*plans[i])[places[i]++], coordinates.data())) go_on(i);
    }
  }
}

void Reconstructor::label(std::vector<MatchedEvent>& truths, const Indices& events,
                          std::span<const double* const> numbers,
                          std::span<Random* const> streams) const {
  const auto& chains = model_.chains;
  for (const auto choice : label_choices(chains)) {
    std::vector<float> features;
    std::size_t options = 0;
    for (std::size_t i = 0; i < truths.size(); ++i) {
      options =
          describe_labels(chains, events_[events[i]], numbers[i], truths[i], choice, features);
    }
    const auto logits = model_.labels.value().evaluate(std::move(features));
    const std::vector<double> terms(logits.begin(), logits.end());
    for (std::size_t i = 0; i < truths.size(); ++i) {
      take_label(chains, choice, draw_index({&terms[i * options], options}, *streams[i]),
                 truths[i]);
    }
  }
}

bool Reconstructor::has_energy_for(const RecoObjects& reco, const MatchedEvent& truth) const {
  const double energy = model_.chains.total(truth.p).e;
  return energy <= std::max(coordinates_.mapping.max_energy, 3 * reco.total.e);
}

Proposals Reconstructor::propose(const Indices& events, std::span<Random> streams) {
  const auto& chains = model_.chains;
  const std::size_t count = events.size(), width = chains.sampled.width();
  Proposals made{std::vector(count, Grade::unphysical), std::vector<double>(count * width)};
  std::vector<double> built_rows(count * chains.built_width());
  const auto assignments = trees_.draw(events, streams);
  std::vector<PartialEvent> partials;
  partials.reserve(count);
  for (std::size_t i = 0; i < count; ++i)
    partials.emplace_back(chains, events_[events[i]], assignments[i].objects,
                          &built_rows[i * chains.built_width()]);
  std::vector<bool> is_physical(count);
  build(partials, streams, is_physical);

  Indices built, built_events;
  std::vector<MatchedEvent> canonical;
  std::vector<Random*> built_streams;
  std::vector<const double*> numbers;
  canonical.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    if (!is_physical[i]) continue;
    auto& truth = canonical.emplace_back(partials[i].finished(chains));
    const bool fits =
        truth.match(chains, events_[events[i]]) && truth.objects == partials[i].objects;
    made.grades[i] = fits ? Grade::valid : Grade::unlike_training;
    built.push_back(i);
    built_events.push_back(events[i]);
    built_streams.push_back(&streams[i]);
    numbers.push_back(&built_rows[i * chains.built_width()]);
  }
  auto labelled = canonical;
  label(labelled, built_events, numbers, built_streams);

  for (std::size_t j = 0; j < built.size(); ++j) {
    const std::size_t i = built[j];
    const RecoObjects& reco = events_[events[i]];
    double* row = &made.rows[i * width];
    finish_truth(chains, numbers[j], labelled[j]);
    std::copy_n(numbers[j], width, row);
    for (std::size_t k = 0; k < chains.offsets.size(); ++k)
      labelled[j].p[k].store(row + chains.offsets[k]);
    if (!std::isfinite(std::accumulate(row, row + width, 0.0)) ||
        !has_energy_for(reco, labelled[j]) || !coordinates_.mapping.admits(row)) {
      made.grades[i] = Grade::unphysical;
    } else if (!keeps_thresholds(coordinates_.thresholds, row)) {
      made.grades[i] = Grade::unlike_training;
    }
    if (made.grades[i] == Grade::valid)
      describe_event(chains, reco, numbers[j], canonical[j], labelled[j], made.features);
  }
  return made;
}

std::vector<double> Reconstructor::acceptances(Proposals& proposals) const {
  std::vector<float> logits;
  if (model_.correction) logits = model_.correction->evaluate(std::move(proposals.features));
  std::vector<double> all(proposals.grades.size());
  auto next = logits.begin();
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (proposals.grades[i] == Grade::valid) all[i] = model_.correction ? sigmoid(*next++) : 1;
  }
  return all;
}

// Each try has a stream of its own, so that drawing several ahead changes no result.
Proposals Reconstructor::sample(const Indices& events, std::span<const Random> streams) {
  const std::size_t width = model_.chains.sampled.width();
  Proposals kept{std::vector(events.size(), Grade::unphysical),
                 std::vector<double>(events.size() * width)};
  std::vector<PendingSample> pending;
  for (std::size_t started = 0; started < events.size() || !pending.empty();) {
    while (started < events.size() && pending.size() < proposals_in_tile)
      pending.push_back({started++});
    constexpr std::size_t min_at_once = 64, max_ahead = 8;
    const std::size_t ahead = std::clamp<std::size_t>(min_at_once / pending.size(), 1, max_ahead);
    Indices own_events;
    std::vector<Random> own_streams;
    for (const auto& sample : pending) {
      for (std::size_t k = 0; k < ahead; ++k) {
        own_events.push_back(events[sample.index]);
        own_streams.push_back(streams[sample.index].keyed(sample.tries + k));
      }
    }
    auto made = propose(own_events, own_streams);
    const auto shares = acceptances(made);

    const auto is_done = [&](PendingSample& sample, std::size_t i) {
      Grade& grade = kept.grades[sample.index];
      const bool is_accepted = own_streams[i].uniform() < shares[i];
      sample.total += shares[i];
      if (is_accepted || made.grades[i] > grade ||
          own_streams[i].uniform() * sample.total < shares[i]) {
        grade = made.grades[i];
        std::copy_n(&made.rows[i * width], width, &kept.rows[sample.index * width]);
      }
      return is_accepted || ++sample.tries == max_tries;
    };
    std::size_t left = 0;
    for (std::size_t j = 0; j < pending.size(); ++j) {
      std::size_t k = 0;
      while (k < ahead && !is_done(pending[j], j * ahead + k)) ++k;
      if (k == ahead) pending[left++] = pending[j];
    }
    pending.resize(left);
  }
  return kept;
}

double Reconstructor::mean_acceptance(std::size_t event) {
  double sum = 0;
  for (std::size_t first = 0; first < normalising_draws; first += proposals_in_tile) {
    std::vector<Random> streams;
    streams.reserve(proposals_in_tile);
    const Random own = stream_of(events_[event]);
    for (std::size_t i = 0; i < proposals_in_tile; ++i) streams.push_back(own.keyed(first + i));
    auto made = propose(Indices(proposals_in_tile, event), streams);
    for (const double share : acceptances(made)) sum += share;
  }
  return sum / normalising_draws;
}

std::vector<double> Reconstructor::log_densities(const Indices& events,
                                                 std::span<const double* const> truths) {
  std::vector<double> log_norms(events_.size()), logs(truths.size());
  for (std::size_t e = 0; e < events_.size(); ++e) log_norms[e] = std::log(mean_acceptance(e));
  const auto& chains = model_.chains;
  if (chains.balance == DecayChains::Balance::recoiled) {
    for (std::size_t i = 0; i < truths.size(); ++i) logs[i] = over_recoils(events[i], truths[i]);
  } else {
    for (std::size_t first = 0; first < truths.size(); first += proposals_in_tile) {
      TruthRows rows(model_.plans);
      Indices owners;
      for (std::size_t i = first; i < std::min(first + proposals_in_tile, truths.size()); ++i) {
        rows.add(chains, model_.plans, events_[events[i]], truths[i], Random(0));
        owners.push_back(events[i]);
      }
      std::ranges::copy(unnormalised(owners, rows), &logs[first]);
    }
  }
  for (std::size_t i = 0; i < truths.size(); ++i) {
    const double own = logs[i] - log_norms[events[i]];
    logs[i] = std::isfinite(own) && coordinates_.mapping.admits(truths[i]) ? own : -INFINITY;
  }
  return logs;
}

double Reconstructor::over_recoils(std::size_t event, const double* truth) {
  const auto& chains = model_.chains;
  const RecoObjects& reco = events_[event];
  const auto integrand = [&](std::span<const Recoil> recoils) {
    TruthRows rows(model_.plans);
    for (const auto& recoil : recoils)
      rows.add(chains, model_.plans, reco, truth, match_moved(chains, reco, truth, recoil));
    return unnormalised(Indices(recoils.size(), event), rows);
  };
  const auto key = std::bit_cast<std::uint32_t>(static_cast<float>(*truth));
  return log_recoil_integral({chains, reco, MatchedEvent::of(chains, truth)}, integrand,
                             stream_of(reco).keyed(key));
}

std::vector<double> Reconstructor::unnormalised(const Indices& events, TruthRows& rows) {
  const auto assignments = trees_.score(events, rows.assignments);
  std::vector<double> logs(events.size());
  for (std::size_t i = 0; i < logs.size(); ++i)
    logs[i] = assignments[i].log_probability - rows.log_volumes[i];

  for (std::size_t kind = 0; kind < rows.steps.size(); ++kind) {
    auto& own = rows.steps[kind];
    const StepFlow& flow = model_.steps[kind];
    std::vector<double> terms(own.events.size(), flow.flows.empty() ? -INFINITY : 0);
    if (!flow.flows.empty()) {
      const auto points = flow.points(model_.plans.kinds()[kind], own, nullptr, terms);
      flow.scaler.apply(own.features);
      std::ranges::transform(terms, mixture_log_densities(flow.flows, own.features, 1, points),
                             terms.begin(), std::plus());
    }
    for (std::size_t j = 0; j < terms.size(); ++j) logs[own.events[j]] += terms[j];
  }
  if (model_.labels) {
    const auto& [features, shares, offsets, owners] = rows.labels;
    const auto logits = model_.labels->evaluate(features);
    for (std::size_t j = 0; j < owners.size(); ++j) {
      const std::vector<double> terms(logits.data() + offsets[j], logits.data() + offsets[j + 1]);
      logs[owners[j]] +=
          std::inner_product(terms.begin(), terms.end(), &shares[offsets[j]], -log_sum(terms));
    }
  }
  if (model_.correction) {
    const auto logits = model_.correction->evaluate(std::move(rows.event_features));
    for (std::size_t i = 0; i < logs.size(); ++i) logs[i] += std::log(sigmoid(logits[i]));
  }
  for (double& own : logs) own = std::isfinite(own) ? own : -INFINITY;
  return logs;
}

}  // namespace unsmear
