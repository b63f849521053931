#include "unsmear/dataset/event_stream.hpp"

#include <algorithm>

#include "unsmear/base/monitor.hpp"

namespace unsmear {
namespace {

/// Turns work units into the output, in a run or in a merge.
class Collector {
 public:
  Collector(const OutputTarget& output, const OutputLayout& layout)
      : output_(output.path), writer_(create_writer(output, layout)) {}

  void add(std::string_view work_unit) {
    std::string events;
    std::vector<double> sums;
    unpack(work_unit, events, sums);
    if (sums_.empty()) sums_.resize(sums.size());
    require_intact(sums.size() == sums_.size());
    std::ranges::transform(sums_, sums, sums_.begin(), std::plus());
    writer_->write_packed(events);
  }

  std::string finish(Summarise summarise, const std::string& context, const Monitor& monitor) {
    writer_->finish();
    return summarise != nullptr ? summarise(context, sums_, output_, monitor) : "";
  }

 private:
  std::filesystem::path output_;
  std::unique_ptr<Writer> writer_;
  std::vector<double> sums_;
};

/// Completes `work`, which already says how its work units advance, and shares it out.
std::string stream(const EventWork& events, Work work, const Sharing& sharing,
                   const OutputTarget& output, const Monitor& monitor,
                   const std::function<EventUnit(std::size_t)>& make) {
  const auto& layout = events.layout;
  work.command = events.command;
  work.identity.insert(events.identity.begin(), events.identity.end());
  work.identity["columns"] =
      Fingerprint().add(pack(layout.per_event, layout.per_sample, layout.axes)).text();
  if (!layout.per_sample.empty()) work.identity["samples"] = std::to_string(layout.samples);
  work.context = pack(layout, events.context);
  work.make = [&](std::size_t number) {
    const auto work_unit = make(number);
    return pack(pack_events(layout, work_unit.events, work_unit.samples), work_unit.sums);
  };

  std::optional<Collector> collector;
  if (sharing.finishes()) {
    collector.emplace(output, layout);
    work.take = [&](std::size_t, std::string_view work_unit) { collector->add(work_unit); };
  }
  return share_out(work, sharing, output.path, monitor, [&](const WorkUnits&) {
    return collector->finish(events.summarise, events.context, monitor);
  });
}

}  // namespace

EventStream::EventStream(const Analysis& analysis, EventReader::Weight weight,
                         const Monitor& monitor)
    : analysis_(analysis),
      caller_(monitor),
      monitor_(keeping_warnings(monitor, warnings_)),
      source_(analysis, EventReader::Levels::given, weight, monitor_) {}

std::string EventStream::write(const EventWork& work, const Sharing& sharing,
                               const OutputTarget& output,
                               const std::function<EventUnit(Chunk&)>& apply,
                               const std::function<void(const Chunk&)>& inspect) {
  std::optional<Chunk> chunk;
  InputFingerprint input;
  Work reading{.identity = {{"settings", settings_fingerprint(analysis_)}}, .warnings = &warnings_};
  reading.input = [&] { return input.text(); };
  reading.advance = [&](std::size_t) {
    monitor_.progress({work.stage, source_.cut_flow().events(), source_.total()});
    chunk = source_.next(work.events_in_unit);
    if (!chunk) {
      source_.summarise();
      return false;
    }
    if (inspect) inspect(*chunk);
    input.add(*chunk);
    return true;
  };
  return stream(work, std::move(reading), sharing, output, caller_,
                [&](std::size_t) { return apply(*chunk); });
}

std::string stream_events(const EventWork& work, const Sharing& sharing, const OutputTarget& output,
                          const Monitor& monitor, std::size_t total,
                          const std::function<EventUnit(std::size_t, std::size_t)>& make) {
  const std::size_t each = work.events_in_unit;
  Work counting{.identity = {{"number of events", std::to_string(total)}}};
  counting.advance = [&](std::size_t number) {
    if (number * each >= total) return false;
    monitor.progress(
        {work.stage, static_cast<std::int64_t>(number * each), static_cast<std::int64_t>(total)});
    return true;
  };
  return stream(work, std::move(counting), sharing, output, monitor, [&](std::size_t number) {
    return make(number * each, std::min(each, total - number * each));
  });
}

Merger::Function merge_events(Summarise summarise) {
  return [summarise](const WorkUnits& work_units, const MergeOptions& options,
                     const Monitor& monitor) {
    OutputLayout layout;
    std::string context;
    unpack(work_units.context(), layout, context);
    check_unpacked(layout);
    Collector collector(options.output, layout);
    for (std::size_t number = 0; number < work_units.size(); ++number) {
      monitor.stop_if_cancelled();
      monitor.progress({"merging", static_cast<std::int64_t>(number), std::ssize(work_units)});
      collector.add(work_units[number]);
    }
    return collector.finish(summarise, context, monitor);
  };
}

}  // namespace unsmear
