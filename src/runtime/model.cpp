#include "unsmear/runtime/model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "unsmear/base/errors.hpp"
#include "unsmear/events/sample_cuts.hpp"

namespace unsmear {
namespace {

/// How often a sample that is unphysical or fails a cut is drawn again.
constexpr int most_draws = 200;

/// What depends on the reco event alone, for the usable events of a batch.
struct Conditioned {
  Indices events;
  std::vector<float> conditions;
  std::vector<double> origins;

  Conditioned(const Coordinates& c, std::span<const double> reco, std::span<std::uint8_t> flags)
      : conditions(flags.size() * c.conditions.size()), origins(flags.size() * c.targets.size()) {
    for (std::size_t event = 0; event < flags.size(); ++event) {
      const double* row = &reco[event * c.reco.width()];
      if ((flags[event] & flag::unusable) != 0) continue;
      flags[event] |= c.condition(row, &conditions[events.size() * c.conditions.size()]);
      if ((flags[event] & flag::unusable) != 0) continue;
      c.origins(row, &origins[events.size() * c.targets.size()]);
      events.push_back(event);
    }
    conditions.resize(events.size() * c.conditions.size());
  }
};

}  // namespace

void Model::sample_rows(std::span<const double> reco, const Draw& draw, std::span<double> truth,
                        std::span<std::uint8_t> flags, RecoProfile* profile,
                        std::span<const double> weights) const {
  const Coordinates& c = content_->coordinates;
  const std::size_t k = draw.samples, features = c.targets.size(), width = c.truth.width();
  if (reco.size() != flags.size() * c.reco.width() || truth.size() != flags.size() * k * width ||
      (profile != nullptr && weights.size() != flags.size())) {
    throw InputError("the arrays do not fit {} events with {} samples each", flags.size(), k);
  }
  const Conditioned usable(c, reco, flags);
  const auto conditions_of = [&](std::size_t i) {
    return std::span(usable.conditions).subspan(i * c.conditions.size(), c.conditions.size());
  };

  std::vector<Random> streams;
  streams.reserve(usable.events.size() * k);
  for (std::size_t i = 0; i < usable.events.size(); ++i) {
    const Random own = Random(draw.seed).keyed(draw.event + usable.events[i]);
    for (std::size_t sample = 0; sample < k; ++sample) streams.push_back(own.keyed(sample));
    if (profile != nullptr) profile->add(conditions_of(i), weights[usable.events[i]]);
  }

  const SampleCuts cuts(content_->analysis, c.truth);
  Indices pending(streams.size());
  std::iota(pending.begin(), pending.end(), 0);
  std::vector<float> points, repeated;
  for (int round = 0; round < most_draws && !pending.empty(); ++round) {
    points.resize(pending.size() * features);
    draw_normal(streams, points);
    content_->flow.map(Direction::to_data, round == 0 ? usable.conditions : repeated,
                       round == 0 ? k : 1, points);

    repeated.clear();
    std::size_t left = 0;
    for (std::size_t j = 0; j < pending.size(); ++j) {
      const std::size_t i = pending[j] / k, event = usable.events[i];
      double* row = &truth[(event * k + pending[j] % k) * width];
      if (c.decode(&points[j * features], &reco[event * c.reco.width()],
                   &usable.origins[i * features], row) &&
          cuts.admit(row)) {
        continue;
      }
      repeated.insert(repeated.end(), conditions_of(i).begin(), conditions_of(i).end());
      streams[left] = streams[j];
      pending[left++] = pending[j];
    }
    pending.resize(left);
    streams.erase(streams.begin() + static_cast<std::ptrdiff_t>(left), streams.end());
  }

  for (const auto failed : pending) flags[usable.events[failed / k]] |= flag::invalid;
  for (std::size_t event = 0; event < flags.size(); ++event) {
    if ((flags[event] & flag::unusable) != 0) {
      std::ranges::fill(truth.subspan(event * k * width, k * width), std::nan(""));
    }
  }
}

std::vector<double> Model::log_density_rows(std::span<const double> truth,
                                            std::span<const double> reco) const {
  const Coordinates& c = content_->coordinates;
  const std::size_t features = c.targets.size(), width = c.truth.width();
  std::vector<std::uint8_t> flags(reco.size() / c.reco.width());
  const std::size_t repeats = flags.empty() ? 0 : truth.size() / width / flags.size();
  if (reco.size() != flags.size() * c.reco.width() ||
      truth.size() != flags.size() * repeats * width) {
    throw InputError("{} truth values and {} reco values are not whole events", truth.size(),
                     reco.size());
  }
  const Conditioned usable(c, reco, flags);

  // Samples are sorted, so the density of identical particles is the sum over their labellings.
  std::vector<float> points;
  std::vector<double> log_slopes;
  for (std::size_t i = 0; i < usable.events.size(); ++i) {
    const double* reco_row = &reco[usable.events[i] * c.reco.width()];
    const auto add = [&](const double* row) {
      points.resize(points.size() + features);
      log_slopes.push_back(c.encode(row, reco_row, &usable.origins[i * features], nullptr,
                                    &points[points.size() - features]));
    };
    for (std::size_t r = 0; r < repeats; ++r) {
      const auto row = truth.subspan((usable.events[i] * repeats + r) * width, width);
      if (c.chart.sorted.empty()) {
        add(row.data());
        continue;
      }
      for (const auto& labelled : c.chart.labellings({row.begin(), row.end()}, reco_row)) {
        add(labelled.data());
      }
    }
  }
  std::vector<double> result(flags.size() * repeats, std::nan(""));
  if (log_slopes.empty()) return result;
  const std::size_t labellings = log_slopes.size() / (usable.events.size() * repeats);
  std::vector<float> latent(log_slopes.size());
  content_->flow.map(Direction::to_latent, usable.conditions, repeats * labellings, points, latent);

  for (std::size_t j = 0; j < usable.events.size() * repeats; ++j) {
    const std::size_t place = usable.events[j / repeats] * repeats + j % repeats;
    const double* row = &truth[place * width];
    if (c.truth.flags(row) != 0) continue;
    double total = -INFINITY;
    for (std::size_t l = j * labellings; l < (j + 1) * labellings; ++l) {
      const double term = latent[l] + log_slopes[l];
      if (!std::isfinite(term)) continue;
      total = std::isinf(total)
                  ? term
                  : std::max(total, term) + std::log1p(std::exp(-std::abs(total - term)));
    }
    result[place] = c.chart.admits(row) ? total : -INFINITY;
  }
  return result;
}

Model Model::sampled(std::uint64_t network) const {
  if (!is_bayesian()) {
    throw InputError(
        "the model has no sampled networks; train it with network.bayesian = true to get them");
  }
  ModelContent content = *content_;
  content.flow =
      content.flow.sampled(Random(content.analysis.training.seed).keyed(~2ULL).keyed(network));
  return Model(std::move(content));
}

Posterior Model::unfold(const Event& reco, const Draw& draw) const {
  const std::size_t width = truth_side().width();
  Posterior posterior;
  std::vector<double> rows(draw.samples * width);
  sample_rows(reco.row(), draw, rows, {&posterior.flags, 1});
  if ((posterior.flags & flag::unusable) != 0) return posterior;
  posterior.samples.reserve(draw.samples);
  for (std::size_t i = 0; i < draw.samples; ++i) {
    posterior.samples.emplace_back(std::shared_ptr<const Side>(content_, &truth_side()),
                                   std::span(rows).subspan(i * width, width));
  }
  return posterior;
}

double Model::log_density(const Event& truth, const Event& reco) const {
  return log_density_rows(truth.row(), reco.row()).at(0);
}

}  // namespace unsmear
