#pragma once

#include <map>
#include <span>
#include <string>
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

/// The integrals of a run, which come in pieces of a few events.
class EventIntegrals {
 public:
  /// Throws InputError where `total` events are more than the memory holds.
  EventIntegrals(const Likelihood& likelihood, std::size_t total);

  [[nodiscard]] std::size_t pieces() const;

  /// The piece of that number. To keep all threads busy, it also integrates the next few that lie
  /// `stride` apart, for the calls to come.
  std::string make(const EventsToIntegrate& events, std::size_t number, std::size_t stride);

  /// Throws InputError where most events so far lie outside the training range.
  void add(std::string_view piece);

  [[nodiscard]] std::vector<EventLikelihood>& all() { return all_; }

 private:
  const Likelihood& likelihood_;
  std::size_t total_;
  std::map<std::size_t, std::vector<EventLikelihood>> ahead_;
  std::vector<EventLikelihood> all_;
  std::size_t flagged_ = 0;
};

/// All of them, in this process.
std::vector<EventLikelihood> integrate_events(const Likelihood& likelihood,
                                              const EventsToIntegrate& events,

                                              const Monitor& monitor);

/// Tells of the integrals' precision, and warns of events that a fit leaves out.
void summarise_integrals(std::span<const EventLikelihood> all, const Monitor& monitor);

/// Of the selected events that have no flags.
EventPool pool_of(const Likelihood& likelihood, const SimulatedEvents& events,
                  std::span<const EventLikelihood> likelihoods, std::size_t variant = 0);

}  // namespace unsmear
