#include "unsmear/measure/commands/integration.hpp"

#include <omp.h>

#include <algorithm>
#include <cmath>

#include "unsmear/base/bytes.hpp"
#include "unsmear/base/quantile.hpp"

namespace unsmear {

static auto fields(EventLikelihood& event) {
  return std::tie(event.flags, event.points, event.effective_points, event.log_background,
                  event.log_likelihood, event.relative_error);
}

namespace {

constexpr double max_values = 5e8;
/// These show whether the file fits the model at all.
constexpr std::size_t first_events = 64;
/// A unit is so small that a hundred shards can share a measurement of a few hundred events.
constexpr std::size_t events_in_unit = 4;
constexpr std::size_t units_for_thread = 4;

std::size_t count_flag(std::span<const EventLikelihood> all, std::uint8_t flag) {
  return std::ranges::count_if(all, [&](const auto& event) { return (event.flags & flag) != 0; });
}

}  // namespace

EventIntegrals::EventIntegrals(const Likelihood& likelihood, std::size_t total)
    : likelihood_(likelihood), total_(total) {
  const std::size_t each = likelihood.scan().size() * (likelihood.variants().size() + 1);
  if (static_cast<double>(total) * static_cast<double>(each) > max_values) {
    throw InputError("{} events are selected; with this model's scan the limit is {:.0f}", total,
                     max_values / static_cast<double>(each));
  }
}

std::size_t EventIntegrals::work_units() const {
  return (total_ + events_in_unit - 1) / events_in_unit;
}

std::string EventIntegrals::make(const EventTable& events, std::size_t number, std::size_t stride) {
  if (!ahead_.contains(number)) {
    const std::size_t end =
        std::min(work_units(), number + stride * units_for_thread * omp_get_max_threads());
    Indices rows;
    for (std::size_t work_unit = number; work_unit < end; work_unit += stride) {
      for (std::size_t e = work_unit * events_in_unit;
           e < std::min(total_, (work_unit + 1) * events_in_unit); ++e) {
        rows.push_back(e);
      }
    }
    auto results = likelihood_.of(events.take(rows));
    for (std::size_t i = 0; i < results.size(); ++i)
      ahead_[rows[i] / events_in_unit].push_back(std::move(results[i]));
  }
  return pack(likelihood_.log_fiducial()[0], ahead_.extract(number).mapped());
}

void EventIntegrals::add(std::string_view work_unit) {
  double log_fiducial = 0;
  std::vector<EventLikelihood> events;
  unpack(work_unit, log_fiducial, events);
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
                                              const EventTable& events, const Monitor& monitor) {
  EventIntegrals integrals(likelihood, events.size());
  for (std::size_t number = 0; number < integrals.work_units(); ++number) {
    monitor.progress({"integrating", std::ssize(integrals.all()), std::ssize(events)});
    monitor.stop_if_cancelled();
    integrals.add(integrals.make(events, number, 1));
  }
  return std::move(integrals.all());
}

IntegrationDiagnostics summarise_integrals(std::span<const EventLikelihood> all,
                                           const Monitor& monitor) {
  constexpr double few_points = 20;
  IntegrationDiagnostics found;
  for (const auto& event : all) {
    if (event.flags != 0) continue;
    found.errors.push_back(event.typical_error());
    found.points.push_back(static_cast<double>(event.points));
    found.effective_points.push_back(event.effective_points);
  }
  if (found.points.empty()) throw InputError("no selected event has a likelihood");
  found.flagged = all.size() - found.points.size();
  monitor.note(formatted("the median event took {:.0f} points, and has an error of {:.2g}%",
                         median(found.points), 100 * median(found.errors)));
  for (const auto& [bit, fault] :
       {std::pair{flag::outside, "lie outside the training range"},
        {flag::crowded, "have more objects in a collection than the model takes"},
        {flag::invalid, "have no valid phase-space point"}}) {
    if (const auto count = count_flag(all, bit); count > 0) {
      monitor.warn(formatted("{} of {} events {}; they have flag {}, and are not in the fit", count,
                             all.size(), fault, int{bit}));
    }
  }
  const std::size_t poor =
      std::ranges::count_if(found.effective_points, [](double n) { return n < few_points; });
  if (20 * poor > all.size()) {
    monitor.warn(formatted(
        "{} of {} events have fewer than {} effective points, which biases the fit; raise "
        "fit.most_points",
        poor, all.size(), few_points));
  }
  return found;
}

EventPool pool_of(const Likelihood& likelihood, const Dataset& events,
                  std::span<const EventLikelihood> likelihoods, std::size_t variant) {
  EventPool pool(likelihood.scan());
  for (std::size_t e = 0; e < events.size(); ++e) {
    if (events.weights[e] < 0) throw InputError("pseudo-experiments cannot take negative weights");
    if (likelihoods[e].flags != 0 || events.weights[e] == 0) continue;
    const auto parton = likelihood.parton_level(events.truth.rows(e));
    if (!std::isfinite(std::ranges::max(parton))) continue;
    pool.add(
        std::span(likelihoods[e].log_likelihood).subspan(variant * parton.size(), parton.size()),
        parton, events.parameters.rows(e), events.weights[e]);
  }
  if (pool.size() < 2) throw InputError("the matrix element is 0 for the simulated parton events");
  return pool;
}

}  // namespace unsmear
