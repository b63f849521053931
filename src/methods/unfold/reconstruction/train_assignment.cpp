#include <algorithm>
#include <cmath>

#include "unsmear/base/log_terms.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/base/resample.hpp"
#include "unsmear/stats/minimise.hpp"
#include "unsmear/train/reconstruction_losses.hpp"
#include "unsmear/unfold/reconstruction/part_fits.hpp"

namespace unsmear {
namespace {

class AssignmentTrainer {
 public:
  AssignmentTrainer(PartFits& fits, const DecayChains& chains, std::span<const Assignment> truths,
                    std::vector<TrainingRecord>& trainings)
      : fits_(fits),
        chains_(chains),
        given_(fits.events.reco),
        earlier_(fits.earlier != nullptr ? &fits.earlier->assignment.value() : nullptr),
        rows_(fits.rows_of(evenly_spaced(given_.size(), given_.size()))),
        truths_(truths),
        trainings_(trainings),
        network_(train_scorer()) {}

  AssignmentNetwork train() && {
    const Shortlists lists = shortlists();
    Ranker ranker = train_ranker(lists);
    // Both networks have left these events out.
    constexpr std::size_t max_held_out = 10000;
    auto held_out = validation_rows(rows_.weights, fits_.options_for(rows_, ranker_schedule, {}));
    held_out.resize(std::min(held_out.size(), max_held_out));
    weigh(ranker, lists, held_out);
    network_.ranker = std::move(ranker);
    calibrate(held_out);
    return std::move(network_);
  }

 private:
  static constexpr std::size_t max_surveyed = 1000;
  static constexpr PartFits::Schedule scorer_schedule{10, 0.02, 0.1},
      ranker_schedule{14, 0.025, 0.2};

  [[nodiscard]] AssignmentInputs fit_inputs() const {
    ObjectFeatures all;
    std::vector<float> options;
    std::size_t pairs = 0, option_count = 0;
    for (const auto e : evenly_spaced(given_.size(), max_surveyed)) {
      const RecoObjects reco(chains_, given_[e]);
      const auto own = describe_objects(chains_, reco);
      std::ranges::copy(own.objects, std::back_inserter(all.objects));
      std::ranges::copy(own.pairs, std::back_inserter(all.pairs));
      all.count += own.count;
      pairs += pairs_among(own.count);
      Assignment earlier = reco.fixed;
      for (std::size_t r = 0; r < chains_.roles.size(); ++r) {
        const RoleOptions role(chains_, reco, earlier, r);
        std::ranges::copy(role.features, std::back_inserter(options));
        option_count += role.objects.size();
        earlier[chains_.roles[r]] = truths_[e][chains_.roles[r]];
      }
    }
    if (all.count == 0) throw InputError("hardly any event has an object to assign");
    const AttentionShape shape{.features = all.objects.size() / all.count,
                               .pair_features = all.pairs.size() / pairs,
                               .width = std::min<std::size_t>(PartFits::width_for(rows_, 32), 48),
                               .heads = 4,
                               .layers = 2};
    return {shape, Scaler::fit(all.objects, shape.features),
            Scaler::fit(all.pairs, shape.pair_features),
            Scaler::fit(options, options.size() / option_count)};
  }

  AssignmentNetwork train_scorer() {
    const AssignmentInputs inputs = earlier_ != nullptr ? earlier_->inputs : fit_inputs();
    const std::size_t width = inputs.shape.width;
    const auto scorer =
        lay_out_mlp(inputs.scorer_width(), Indices{2 * width, width, 1}, Activation::silu);
    auto blocks = blocks_of(scorer);
    append_blocks(blocks, inputs.shape.blocks());
    std::vector<float> start;
    if (earlier_ != nullptr) {
      start = earlier_->scorer.parameters();
      std::ranges::copy(earlier_->attention_parameters(), std::back_inserter(start));
    }
    auto [parameters, spread, record] =
        fits_.fit("the assignment", rows_, scorer_schedule, start, [&](FitOptions options) {
          return fit_on_kernels(
              [&] { return assignment_loss(chains_, inputs, scorer, given_, truths_); }, blocks,
              scorer, rows_.weights, std::move(options));
        });
    const auto middle = parameters.begin() + static_cast<std::ptrdiff_t>(scorer.back().end());
    trainings_.push_back(std::move(record));
    return {inputs, std::vector(middle, parameters.end()),
            Mlp(scorer, {parameters.begin(), middle}, std::move(spread))};
  }

  /// Calls visit(trees, i, n) for the n-th of the events, which is the trees' i-th.
  void visit_trees(const auto& events, const auto& visit) const {
    parallel_ranges(events.size(), lanes, [&](std::size_t first, std::size_t count) {
      std::vector<RecoObjects> recos;
      recos.reserve(count);
      for (std::size_t i = 0; i < count; ++i)
        recos.emplace_back(chains_, given_[events[first + i]]);
      const AssignmentTrees trees(chains_, &network_, recos);
      for (std::size_t i = 0; i < count; ++i) visit(trees, i, first + i);
    });
  }

  [[nodiscard]] Shortlists shortlists() const {
    constexpr std::size_t stretch = 4096;
    Shortlists lists;
    const Monitor& monitor = fits_.fits.options().monitor;
    for (std::size_t first = 0; first < given_.size(); first += stretch) {
      const auto events =
          std::span(rows_.events).subspan(first, std::min(stretch, given_.size() - first));
      std::vector<std::vector<AssignmentTrees::Scored>> found(events.size());
      visit_trees(events, [&](const AssignmentTrees& trees, std::size_t i, std::size_t n) {
        found[n] = trees.shortlist(i);
      });
      for (std::size_t n = 0; n < events.size(); ++n)
        lists.add(chains_, found[n], truths_[events[n]]);
      monitor.progress({"listing assignments", std::ssize(lists.truths), std::ssize(truths_)});
      fits_.fits.stop_if_cancelled();
    }
    return lists;
  }

  [[nodiscard]] Scaler fit_ranker_scaler(const Shortlists& lists) const {
    std::vector<float> features;
    std::size_t count = 0;
    for (const auto e : evenly_spaced(given_.size(), max_surveyed)) {
      const RecoObjects reco(chains_, given_[e]);
      for (const auto& objects : lists.of(chains_, reco, e)) {
        describe_assignment(chains_, reco, objects, features);
        count += chains_.roots.size();
      }
    }
    return Scaler::fit(features, features.size() / count);
  }

  Ranker train_ranker(const Shortlists& lists) {
    const Ranker* earlier = earlier_ != nullptr ? &earlier_->ranker.value() : nullptr;
    const Scaler scaler = earlier != nullptr ? earlier->scaler : fit_ranker_scaler(lists);
    const std::size_t width = PartFits::width_for(rows_, 96);
    const auto layout =
        earlier != nullptr
            ? earlier->network.layout()
            : lay_out_mlp(scaler.centres.size(), Indices{width, width, 1}, Activation::silu);
    auto [parameters, spread, record] = fits_.fit(
        "the ranker", rows_, ranker_schedule,
        earlier != nullptr ? earlier->network.parameters() : std::vector<float>(),
        [&](FitOptions options) {
          return fit_on_kernels([&] { return ranker_loss(chains_, scaler, layout, given_, lists); },
                                blocks_of(layout), layout, rows_.weights, std::move(options));
        });
    trainings_.push_back(std::move(record));
    return {{scaler, Mlp(layout, std::move(parameters), std::move(spread))}};
  }

  /// Returns the events' weights, scaled so that they sum to the number of events that they are
  /// worth.
  [[nodiscard]] std::vector<double> weights_of(std::span<const std::int64_t> events) const {
    std::vector<double> weights;
    double sum = 0, squares = 1e-300;
    for (const auto e : events) {
      sum += weights.emplace_back(rows_.weights[e]);
      squares += weights.back() * weights.back();
    }
    for (double& weight : weights) weight *= std::abs(sum) / squares;
    return weights;
  }

  /// Finds how far to trust each network. A weak prior settles it where there are few events.
  void weigh(Ranker& ranker, const Shortlists& lists,
             std::span<const std::int64_t> held_out) const {
    std::vector<std::vector<double>> sums(held_out.size());
    parallel_for(held_out.size(), 64, [&](std::size_t i) {
      const RecoObjects reco(chains_, given_[held_out[i]]);
      sums[i] = ranker.sums(chains_, reco, lists.of(chains_, reco, held_out[i]));
    });
    const auto shares = weights_of(held_out);
    const auto loss = [&](std::span<const double> weights) {
      double total = 2 * (std::pow(weights[0] - 0.7, 2) + std::pow(weights[1] - 0.3, 2));
      std::vector<double> terms;
      for (std::size_t i = 0; i < sums.size(); ++i) {
        const std::size_t truth = lists.truths[held_out[i]];
        if (truth == sums[i].size()) continue;
        terms.resize(sums[i].size());
        for (std::size_t k = 0; k < terms.size(); ++k)
          terms[k] = weights[0] * sums[i][k] +
                     weights[1] * lists.log_proposed[lists.offsets[held_out[i]] + k];
        total += shares[i] * (log_sum(terms) - terms[truth]);
      }
      return total;
    };
    const auto found = minimise(
        loss, std::array{BoundedParameter{0.7, 0.1, 0, 3}, BoundedParameter{0.3, 0.1, 0, 3}});
    ranker.own_weight = found[0];
    ranker.proposed_weight = found[1];
  }

  void calibrate(std::span<const std::int64_t> held_out) {
    std::vector<double> logits(held_out.size()), signs(held_out.size());
    visit_trees(held_out, [&](const AssignmentTrees& trees, std::size_t i, std::size_t n) {
      const auto [objects, log_probability] = trees.best(i);
      logits[n] = std::clamp(log_probability - std::log(-std::expm1(log_probability)), -20.0, 20.0);
      signs[n] = objects == truths_[held_out[n]] ? 1 : -1;
    });
    const auto shares = weights_of(held_out);
    const auto loss = [&](std::span<const double> line) {
      double total = 2 * line[0] * line[0] + 8 * std::pow(line[1] - 1, 2);
      for (std::size_t n = 0; n < logits.size(); ++n)
        total += shares[n] * std::log1p(std::exp(-signs[n] * (line[0] + line[1] * logits[n])));
      return total;
    };
    const auto found = minimise(
        loss, std::array{BoundedParameter{0, 0.1, -5, 5}, BoundedParameter{1, 0.1, 0.1, 5}});
    network_.ranker->calibration = {found[0], found[1]};
  }

  PartFits& fits_;
  const DecayChains& chains_;
  const EventTable& given_;
  const AssignmentNetwork* earlier_;
  PartFits::Rows rows_;
  std::span<const Assignment> truths_;
  std::vector<TrainingRecord>& trainings_;
  AssignmentNetwork network_;
};

}  // namespace

AssignmentNetwork train_assignment(PartFits& fits, const DecayChains& chains,
                                   std::span<const Assignment> truths,
                                   std::vector<TrainingRecord>& trainings) {
  return AssignmentTrainer(fits, chains, truths, trainings).train();
}

}  // namespace unsmear
