#pragma once

#include "unsmear/exec/options.hpp"

namespace unsmear {

struct TrainOptions {
  CardSource card;
  EventSources data;   ///< These replace the card's files.
  EventSources truth;  ///< These replace the card's truth files.
  std::filesystem::path output;
  bool resume = false;
  RunOptions run;
};

struct ReportOptions {
  std::filesystem::path model;
  std::vector<std::filesystem::path> others;  ///< Models to compare it with.
  EventSources data;                          ///< Models at its start count among the `others`.
  EventSources truth;
  /// The training events, for a generator's test for copies or an ABC posterior.
  EventSources training;
  bool fold = false;  ///< Judge an INN's detector simulation, not its unfolding.
  // A measurement takes these: its matrix element, the most events to integrate, and the events of
  // each pseudo-experiment.
  std::filesystem::path plugin;
  std::size_t integrals = 2000;
  std::size_t experiment = 100;
  std::size_t samples = 40;
  std::optional<std::size_t> events;  ///< The most events to use. By default a tagger takes all.
  std::filesystem::path output;
  std::filesystem::path json;  ///< No JSON is written if this is empty.
  std::filesystem::path pdf;   ///< A folder for the plots, if they are wanted.
  RunOptions run;

  /// Returns on how many of the first usable events a model that draws samples is judged.
  [[nodiscard]] std::size_t sampled_events() const { return events.value_or(50000); }
};

}  // namespace unsmear
