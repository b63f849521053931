#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "unsmear/measure/likelihood.hpp"

// Runs the integrals of many events.

namespace unsmear {

/// The integrals of a run, which come in work units of a few events.
class EventIntegrals {
 public:
  /// Throws InputError where `total` events are more than the memory holds.
  EventIntegrals(const Likelihood& likelihood, std::size_t total);

  [[nodiscard]] std::size_t work_units() const;

  /// Returns the work unit of that number. To keep all threads busy, it also integrates the next
  /// few that lie `stride` apart, for the calls to come.
  std::string make(const EventTable& events, std::size_t number, std::size_t stride);

  /// Throws InputError where most events so far lie outside the training range.
  void add(std::string_view work_unit);

  [[nodiscard]] std::vector<EventLikelihood>& all() { return all_; }

 private:
  const Likelihood& likelihood_;
  std::size_t total_;
  std::map<std::size_t, std::vector<EventLikelihood>> ahead_;
  std::vector<EventLikelihood> all_;
  std::size_t flagged_ = 0;
};

/// Integrates all the events in this process.
std::vector<EventLikelihood> integrate_events(const Likelihood& likelihood,
                                              const EventTable& events, const Monitor& monitor);

/// Tells of the integrals' precision and returns it. Warns of events that a fit leaves out.
IntegrationDiagnostics summarise_integrals(std::span<const EventLikelihood> all,
                                           const Monitor& monitor);

/// Returns the pool of those simulated events whose likelihoods have no flags.
EventPool pool_of(const Likelihood& likelihood, const Dataset& events,
                  std::span<const EventLikelihood> likelihoods, std::size_t variant = 0);

}  // namespace unsmear
