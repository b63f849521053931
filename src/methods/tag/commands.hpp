#pragma once

#include "unsmear/exec/options.hpp"

namespace unsmear {

struct TagOptions {
  std::filesystem::path model;
  EventSources data;
  /// A signal efficiency in percent. With one, the output also says which events pass that cut.
  std::optional<std::size_t> working_point;
  OutputTarget output;
  Sharing sharing;
  RunOptions run;
};

/// Writes each event's score. With a working point, it returns how many pass as text.
std::string tag(const TagOptions& options, const Monitor& monitor);

struct ScanOptions {
  CardSource card;
  EventSources data;   ///< These replace the card's files.
  EventSources truth;  ///< These replace the card's truth files.
  /// Events to judge on. Without any, a third of the others is held out.
  EventSources test;
  EventSources test_background;  ///< Needed if `test` holds only signal.
  std::size_t points = 4;        ///< Values of λ, for each method that has one.
  std::filesystem::path output;
  std::filesystem::path json;    ///< No JSON is written if this is empty.
  std::filesystem::path pdf;     ///< A folder; empty for none.
  std::filesystem::path models;  ///< A folder for all the taggers; empty for none.
  Sharing sharing;
  RunOptions run;
};

/// Trains a tagger's card by every method and over a range of λ, and draws the trade-off between
/// rejection and sculpting. Returns it as a table.
std::string scan(const ScanOptions& options, const Monitor& monitor);

}  // namespace unsmear
