#include "unsmear/jobs/integration.hpp"

#include <omp.h>

#include <algorithm>
#include <chrono>

#include "unsmear/base/fingerprint.hpp"
#include "unsmear/jobs/checkpoint.hpp"

namespace unsmear {
namespace {

constexpr double most_values = 5e8;
/// These show whether the file fits the model at all.
constexpr std::size_t first_events = 64;

TensorFile store(std::span<const EventLikelihood> all) {
  std::vector<double> numbers;
  std::vector<float> curves;
  for (const auto& event : all) {
    numbers.insert(numbers.end(),
                   {static_cast<double>(event.flags), static_cast<double>(event.points),
                    event.effective_points, event.log_background});
    curves.insert(curves.end(), event.log_likelihood.begin(), event.log_likelihood.end());
    curves.insert(curves.end(), event.relative_error.begin(), event.relative_error.end());
  }
  TensorFile file;
  file.put("numbers", std::move(numbers));
  file.put("curves", std::move(curves));
  return file;
}

std::vector<EventLikelihood> restore(const TensorFile& file, const Likelihood& likelihood) {
  const auto& numbers = file.get<double>("numbers");
  auto curves = std::span(file.get<float>("curves"));
  const auto take = [&](std::size_t count) {
    if (count > curves.size()) throw InputError("the checkpoint is damaged; delete it");
    const auto taken = std::exchange(curves, curves.subspan(count)).first(count);
    return std::vector(taken.begin(), taken.end());
  };
  std::vector<EventLikelihood> all;
  for (std::size_t i = 0; i + 3 < numbers.size(); i += 4) {
    auto& event =
        all.emplace_back(static_cast<std::uint8_t>(numbers[i]),
                         static_cast<std::size_t>(numbers[i + 1]), numbers[i + 2], numbers[i + 3]);
    if (event.effective_points == 0) continue;
    event.log_likelihood = take(likelihood.scan().size() * likelihood.variants().size());
    event.relative_error = take(likelihood.scan().size());
  }
  return all;
}

std::size_t count_flag(std::span<const EventLikelihood> all, std::uint8_t flag) {
  return std::ranges::count_if(all, [&](const auto& event) { return (event.flags & flag) != 0; });
}

}  // namespace

void EventsToIntegrate::add_simulated(const SimulatedEvents& events) {
  rows.insert(rows.end(), events.reco_rows.begin(), events.reco_rows.end());
  for (const auto event : events.selected) numbers.push_back((1ULL << 60) + event);
}

std::vector<EventLikelihood> integrate_events(const Likelihood& likelihood,
                                              const EventsToIntegrate& events,
                                              const std::filesystem::path& output, bool resume,
                                              const Monitor& monitor) {
  const std::size_t total = events.numbers.size(), width = events.rows.size() / total;
  const std::size_t each = likelihood.scan().size() * (likelihood.variants().size() + 1);
  if (static_cast<double>(total) * static_cast<double>(each) > most_values) {
    throw InputError("{} events are selected; with this model's scan the limit is {:.0f}", total,
                     most_values / static_cast<double>(each));
  }
  const CheckpointFile checkpoint(output, Fingerprint().add(events.rows).add(events.numbers).text(),
                                  likelihood.fingerprint());
  std::vector<EventLikelihood> all;
  if (const auto state = output.empty() ? std::nullopt : checkpoint.load(resume, monitor)) {
    all = restore(*state, likelihood);
  }

  // Checkpoints take a twentieth of the time at most, and come no oftener than once a second.
  using Clock = std::chrono::steady_clock;
  auto due = Clock::now() + std::chrono::seconds(1);
  while (all.size() < total) {
    monitor.progress({"integrating", std::ssize(all), std::ssize(events.numbers)});
    const bool cancelled = monitor.cancelled();
    if (const auto now = Clock::now();
        !output.empty() && (cancelled || (now > due && all.size() >= first_events))) {
      checkpoint.save(store(all));
      due = now + std::chrono::seconds(1) + 20 * (Clock::now() - now);
      if (cancelled)
        throw Cancelled("interrupted; the same command with --resume goes on from here");
    }
    if (cancelled) monitor.stop_if_cancelled();

    const std::size_t count = std::min<std::size_t>(16 * omp_get_max_threads(), total - all.size());
    std::ranges::move(
        likelihood.of(std::span(events.rows).subspan(all.size() * width, count * width),
                      std::span(events.numbers).subspan(all.size(), count)),
        std::back_inserter(all));
    const std::size_t flagged = count_flag(all, flag::outside | flag::invalid);
    if (flagged == total || (all.size() >= first_events && 2 * flagged > all.size())) {
      throw InputError(
          "{} of the first {} selected events lie outside the training range; they need the "
          "simulation's selection, and its unit (see --set data.unit=MeV)",
          flagged, all.size());
    }
  }
  return all;
}

void summarise_integrals(std::span<const EventLikelihood> all, const Monitor& monitor) {
  constexpr double few_points = 20;
  std::vector<double> points, errors;
  std::size_t poor = 0;
  for (const auto& event : all) {
    if (event.flags != 0) continue;
    points.push_back(static_cast<double>(event.points));
    errors.push_back(event.typical_error());
    poor += event.effective_points < few_points ? 1 : 0;
  }
  if (points.empty()) throw InputError("no selected event has a likelihood");
  std::ranges::sort(points);
  std::ranges::sort(errors);
  monitor.note(std::format("the median event took {:.0f} points, and has an error of {:.2g}%",
                           points[points.size() / 2], 100 * errors[errors.size() / 2]));
  if (const auto count = count_flag(all, flag::outside); count > 0) {
    monitor.warn(std::format(
        "{} of {} events lie outside the training range; they have flag 4, and are not in the fit",
        count, all.size()));
  }
  if (const auto count = count_flag(all, flag::invalid); count > 0) {
    monitor.warn(std::format(
        "{} of {} events have no valid phase-space point; they have flag 1, and are not in the fit",
        count, all.size()));
  }
  if (20 * poor > all.size()) {
    monitor.warn(std::format(
        "{} of {} events have fewer than {} effective points, which biases the fit; raise "
        "fit.most_points",
        poor, all.size(), few_points));
  }
}

EventPool pool_of(const Likelihood& likelihood, const SimulatedEvents& events,
                  std::span<const EventLikelihood> likelihoods, std::size_t variant) {
  EventPool pool(likelihood.scan());
  for (std::size_t i = 0; i < events.selected.size(); ++i) {
    const std::size_t e = events.selected[i];
    if (events.weights[e] < 0) throw InputError("pseudo-experiments cannot take negative weights");
    if (likelihoods[i].flags != 0 || events.weights[e] == 0) continue;
    const auto hard = likelihood.hard_level(events.truth(e));
    if (!std::isfinite(std::ranges::max(hard))) continue;
    pool.add(std::span(likelihoods[i].log_likelihood).subspan(variant * hard.size(), hard.size()),
             hard, events.parameters_of(e), events.weights[e]);
  }
  if (pool.size() < 2) throw InputError("the matrix element is 0 for the simulated hard events");
  return pool;
}

}  // namespace unsmear
