#include "unsmear/unfold/reconstruction/part_fits.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "unsmear/base/effective_events.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/base/resample.hpp"
#include "unsmear/train/defaults.hpp"

namespace unsmear {
namespace {

constexpr double usual_events = 40000;

}  // namespace

PartFits::PartFits(const Analysis& own_analysis, const Dataset& own_events,
                   std::span<const double> weights, NamedFits& all_fits,
                   const Reconstruction* earlier_model)
    : analysis(own_analysis),
      events(own_events),
      earlier(earlier_model),
      fits(all_fits),
      weights_(weights) {}

PartFits::Rows PartFits::rows_of(Indices own) const {
  Rows rows{std::move(own)};
  const auto copies = fits.options().first_copies;
  std::unordered_map<std::size_t, std::size_t> firsts;
  for (const auto event : rows.events) {
    const std::size_t key = copies.empty() ? event : copies[event];
    rows.first_copies.push_back(firsts.try_emplace(key, rows.weights.size()).first->second);
    rows.weights.push_back(weights_[event]);
  }
  // Copies and negative weights make the events worth less than their weights say.
  const double all = effective_events(weights_);
  rows.effective = effective_events(rows.weights) * fits.options().events.value_or(all) / all;
  return rows;
}

Indices PartFits::at_most(std::size_t count, std::string_view learner) const {
  if (events.size() > count) {
    fits.options().monitor.note(
        formatted("{} from {} of the events, which bounds the memory", learner, count));
  }
  return evenly_spaced(events.size(), count);
}

std::size_t PartFits::width_for(const Rows& rows, std::size_t usual) {
  const double factor = std::clamp(std::cbrt(rows.effective / usual_events), 0.5, 2.0);
  return 16 * std::max<std::size_t>(1, std::lround(factor * static_cast<double>(usual) / 16));
}

FitOptions PartFits::options_for(const Rows& rows, Schedule schedule, FitOptions options,
                                 std::vector<float> start) const {
  const double size = rows.effective / usual_events;
  const double share = start.empty() ? 1 : 1.0 / 3;
  auto& training = options.training = analysis.training;
  training.seed = fits.options().training.seed;
  const std::size_t batch = schedule.batch_size << (size > 2.5 ? 1 : 0) >> (size < 0.5 ? 1 : 0);
  training.batch_size = training.batch_size.value_or(batch);
  const double steps = schedule.epochs * rows.effective / static_cast<double>(*training.batch_size);
  training.steps =
      training.steps.value_or(static_cast<std::size_t>(std::clamp(share * steps, 200.0, 1e5)));
  const bool is_soap = training.optimiser == OptimiserKind::soap;
  if (is_soap) {
    training.learning_rate = training.learning_rate.value_or(schedule.learning_rate);
    training.weight_decay =
        training.weight_decay.value_or(schedule.weight_decay / std::sqrt(std::max(size, 1.0 / 16)));
  }
  training.patience = training.patience.value_or(12);
  training = flow_training(training, rows.effective, 1);
  *training.learning_rate *= share;
  options.start = std::move(start);
  options.first_copies = rows.first_copies;
  options.events = rows.effective;
  // The networks are too small for a GPU.
  options.device = "cpu";
  return options;
}

NamedFits::Result PartFits::fit(const std::string& name, const Rows& rows, const Schedule& schedule,
                                const std::vector<float>& start,
                                const std::function<Fit(FitOptions)>& train) {
  auto result = fits.get(name, [&](FitOptions options) {
    return train(options_for(rows, schedule, std::move(options), start));
  });
  return result;
}

TruthRows truth_rows(const PartFits& fits, const Reconstruction& model,
                     std::span<const std::size_t> events) {
  constexpr std::size_t tile = 512, stretch = 16 * tile;
  TruthRows all(model.plans);
  for (std::size_t start = 0; start < events.size(); start += stretch) {
    const auto own = events.subspan(start, std::min(stretch, events.size() - start));
    std::vector parts(round_up(own.size(), tile) / tile, TruthRows(model.plans));
    parallel_ranges(own.size(), tile, [&](std::size_t first, std::size_t count) {
      for (const auto e : own.subspan(first, count)) {
        parts[first / tile].add(model.chains, model.plans, {model.chains, fits.events.reco[e]},
                                fits.events.truth[e], fits.stream_of(e));
      }
    });
    for (const auto& part : parts) all.append(part);
    fits.fits.stop_if_cancelled();
  }
  return all;
}

}  // namespace unsmear
