#pragma once

#include <span>
#include <string>
#include "unsmear/base/event_source.hpp"
#include "unsmear/base/monitor.hpp"

namespace unsmear {

/// Describes event files as text or JSON, tree by tree where one file has several. `columns` are
/// expressions to summarise over all events. Without any, it summarises the start of every column.
std::string describe_events(const EventSources& sources, std::span<const std::string> columns,
                            bool as_json, const Monitor& monitor);

}  // namespace unsmear
