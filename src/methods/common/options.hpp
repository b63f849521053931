#pragma once

#include "unsmear/exec/options.hpp"

namespace unsmear {

struct TrainOptions {
  std::filesystem::path card;
  EventSources data;   ///< In place of the card's files.
  EventSources truth;  ///< In place of the card's truth files.
  std::filesystem::path output;
  bool resume = false;
  RunOptions run;
};

struct ReportOptions {
  std::filesystem::path model;
  std::vector<std::filesystem::path> others;  ///< Models to compare it with.
  EventSources data;                          ///< Models at its start count among the `others`.
  EventSources truth;
  EventSources training;  ///< For a generator's test for copies, or the ABC posterior.
  bool fold = false;      ///< For an INN: judge its detector simulation, not its unfolding.
  // For a measurement: its matrix element, the most events to integrate, and the events of each
  // pseudo-experiment.
  std::filesystem::path plugin;
  std::size_t integrals = 2000;
  std::size_t experiment = 100;
  std::size_t samples = 40;
  std::optional<std::size_t> events;  ///< The most to use. By default a tagger takes all.
  std::filesystem::path output;
  std::filesystem::path json;  ///< Empty for none.
  std::filesystem::path pdf;   ///< A folder; empty for none.
  RunOptions run;

  /// A model that draws samples is judged on the first so many usable events.
  [[nodiscard]] std::size_t sampled_events() const { return events.value_or(50000); }
};

}  // namespace unsmear
