#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "unsmear/mem/likelihood.hpp"
#include "unsmear/mem/pseudo_experiments.hpp"
#include "unsmear/mem/simulated_events.hpp"

// Runs the integrals of many events.

namespace unsmear {

/// Reco events, each with the number that keys its random points.
struct EventsToIntegrate {
  std::vector<double> rows;
  Indices numbers;

  /// The selected ones, with numbers that no file's events have.
  void add_simulated(const SimulatedEvents& events);
};

/// Unless `output` is empty, it keeps a checkpoint beside that, from which `resume` goes on. Throws
/// InputError where most events lie outside the training range.
std::vector<EventLikelihood> integrate_events(const Likelihood& likelihood,
                                              const EventsToIntegrate& events,
                                              const std::filesystem::path& output, bool resume,
                                              const Monitor& monitor);

/// Tells of the integrals' precision, and warns of events that a fit leaves out.
void summarise_integrals(std::span<const EventLikelihood> all, const Monitor& monitor);

/// Of the selected events that have no flags.
EventPool pool_of(const Likelihood& likelihood, const SimulatedEvents& events,
                  std::span<const EventLikelihood> likelihoods, std::size_t variant = 0);

}  // namespace unsmear
