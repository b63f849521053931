#include "unsmear/jobs/integration.hpp"

#include <omp.h>

#include <algorithm>

#include "unsmear/base/bytes.hpp"

namespace unsmear {

static auto fields(EventLikelihood& event) {
  return std::tie(event.flags, event.points, event.effective_points, event.log_background,
                  event.log_likelihood, event.relative_error);
}

namespace {

constexpr double most_values = 5e8;
/// These show whether the file fits the model at all.
constexpr std::size_t first_events = 64;
/// So few that a hundred shards can share a measurement of a few hundred events.
constexpr std::size_t events_in_piece = 4;
constexpr std::size_t pieces_for_thread = 4;

std::size_t count_flag(std::span<const EventLikelihood> all, std::uint8_t flag) {
  return std::ranges::count_if(all, [&](const auto& event) { return (event.flags & flag) != 0; });
}

}  // namespace

void EventsToIntegrate::add_simulated(const SimulatedEvents& events) {
  rows.insert(rows.end(), events.reco_rows.begin(), events.reco_rows.end());
  for (const auto event : events.selected) numbers.push_back((1ULL << 60) + event);
}

EventIntegrals::EventIntegrals(const Likelihood& likelihood, std::size_t total)
    : likelihood_(likelihood), total_(total) {
  const std::size_t each = likelihood.scan().size() * (likelihood.variants().size() + 1);
  if (static_cast<double>(total) * static_cast<double>(each) > most_values) {
    throw InputError("{} events are selected; with this model's scan the limit is {:.0f}", total,
                     most_values / static_cast<double>(each));
  }
}

std::size_t EventIntegrals::pieces() const {
  return (total_ + events_in_piece - 1) / events_in_piece;
}

std::string EventIntegrals::make(const EventsToIntegrate& events, std::size_t number,
                                 std::size_t stride) {
  if (!ahead_.contains(number)) {
    const std::size_t width = events.rows.size() / total_;
    const std::size_t end =
        std::min(pieces(), number + stride * pieces_for_thread * omp_get_max_threads());
    EventsToIntegrate batch;
    Indices owners;
    for (std::size_t piece = number; piece < end; piece += stride) {
      for (std::size_t e = piece * events_in_piece;
           e < std::min(total_, (piece + 1) * events_in_piece); ++e) {
        std::copy_n(&events.rows[e * width], width, std::back_inserter(batch.rows));
        batch.numbers.push_back(events.numbers[e]);
        owners.push_back(piece);
      }
    }
    auto results = likelihood_.of(batch.rows, batch.numbers);
    for (std::size_t i = 0; i < results.size(); ++i)
      ahead_[owners[i]].push_back(std::move(results[i]));
  }
  return pack(likelihood_.log_fiducial()[0], ahead_.extract(number).mapped());
}

void EventIntegrals::add(std::string_view piece) {
  double log_fiducial = 0;
  std::vector<EventLikelihood> events;
  unpack(piece, log_fiducial, events);
  // Equal settings can still mean other files on another machine. Processors differ by far less.
  if (const double own = likelihood_.log_fiducial()[0]; std::abs(log_fiducial - own) > 1e-3) {
    throw InputError(
        "some events were integrated with a fiducial cross section of {:.5g} fb, but here it is "
        "{:.5g} fb; every run needs the same PDFs and matrix element",
        std::exp(log_fiducial), std::exp(own));
  }
  const std::size_t points = likelihood_.scan().size();
  for (const auto& event : events) {
    const bool has_curves = event.flags == 0 || !event.relative_error.empty();
    require_intact(!has_curves ||
                   (event.relative_error.size() == points &&
                    event.log_likelihood.size() == points * likelihood_.variants().size()));
  }
  flagged_ += count_flag(events, flag::outside | flag::crowded | flag::invalid);
  std::ranges::move(events, std::back_inserter(all_));
  if (flagged_ == total_ || (all_.size() >= first_events && 2 * flagged_ > all_.size())) {
    throw InputError(
        "{} of the first {} selected events lie outside the training range; they need the "
        "simulation's selection, and its unit (see --set data.unit=MeV)",
        flagged_, all_.size());
  }
}

std::vector<EventLikelihood> integrate_events(const Likelihood& likelihood,
                                              const EventsToIntegrate& events,

                                              const Monitor& monitor) {
  EventIntegrals integrals(likelihood, events.numbers.size());
  for (std::size_t number = 0; number < integrals.pieces(); ++number) {
    monitor.progress({"integrating", std::ssize(integrals.all()), std::ssize(events.numbers)});
    monitor.stop_if_cancelled();
    integrals.add(integrals.make(events, number, 1));
  }
  return std::move(integrals.all());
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
  monitor.note(formatted("the median event took {:.0f} points, and has an error of {:.2g}%",
                         points[points.size() / 2], 100 * errors[errors.size() / 2]));
  for (const auto& [bit, fault] :
       {std::pair{flag::outside, "lie outside the training range"},
        {flag::crowded, "have more members in a collection than the model takes"},
        {flag::invalid, "have no valid phase-space point"}}) {
    if (const auto count = count_flag(all, bit); count > 0) {
      monitor.warn(formatted("{} of {} events {}; they have flag {}, and are not in the fit", count,
                             all.size(), fault, int{bit}));
    }
  }
  if (20 * poor > all.size()) {
    monitor.warn(formatted(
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
