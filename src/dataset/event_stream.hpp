#pragma once

#include <span>

#include "unsmear/dataset/event_reader.hpp"
#include "unsmear/dataset/fingerprints.hpp"
#include "unsmear/exec/shared_work.hpp"
#include "unsmear/io/writer.hpp"

// Shared work whose work units are runs of events, which go straight into the output. The `unfold`
// command shows the use, and shared_work.hpp has the rules.

namespace unsmear {

/// The output of one work unit.
struct EventUnit {
  Batch events, samples;  ///< The two batches that `Writer::write` takes.
  /// Counts for the summary, as many in each work unit. They are added up over all work units.
  std::vector<double> sums;
};

/// Tells the user of the whole output, once it is written, and returns the command's result as
/// text. `merge` calls it too, so it has only the work's context to go by.
using Summarise = std::string (*)(const std::string& context, std::span<const double> sums,
                                  const std::filesystem::path& output, const Monitor& monitor);

struct EventWork {
  std::string command;
  Identity identity;  ///< The stream adds the layout and the input's content to this.
  OutputLayout layout;
  std::string context;  ///< This text is passed to `summarise`.
  Summarise summarise = nullptr;
  std::string stage;  ///< Names the progress.
  /// It should keep all threads busy, but must not depend on their number.
  std::size_t events_in_unit = 1 << 14;
};

/// The events to which a model is applied.
class EventStream {
 public:
  /// Reads the given objects of `analysis.data`. The arguments must outlive this.
  EventStream(const Analysis& analysis, EventReader::Weight weight, const Monitor& monitor);

  [[nodiscard]] const EventReader& source() const { return source_; }

  /// Writes what `apply` makes of each chunk, and returns what `summarise` does. Every process
  /// reads all chunks, and shows them to `inspect`, which may refuse the input.
  std::string write(const EventWork& work, const Sharing& sharing, const OutputTarget& output,
                    const std::function<EventUnit(Chunk&)>& apply,
                    const std::function<void(const Chunk&)>& inspect = {});

 private:
  const Analysis& analysis_;
  std::vector<std::string> warnings_;
  const Monitor& caller_;
  Monitor monitor_;  ///< It keeps the input's warnings, for `merge` to repeat.
  EventReader source_;
};

/// Writes `total` events that come from no input.
std::string stream_events(
    const EventWork& work, const Sharing& sharing, const OutputTarget& output,
    const Monitor& monitor, std::size_t total,
    const std::function<EventUnit(std::size_t first, std::size_t count)>& make);

/// Returns what merges such work, as in `const Merger merger("tag", merge_events(summarise));`.
Merger::Function merge_events(Summarise summarise);

}  // namespace unsmear
