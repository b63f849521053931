#pragma once

#include <span>

#include "unsmear/exec/options.hpp"

namespace unsmear {

/// Describes event files as text or JSON, tree by tree where one file has several. `columns` are
/// expressions to summarise over all events. Without any, it summarises the start of every column.
std::string describe_events(const EventSources& sources, std::span<const std::string> columns,
                            bool as_json, const Monitor& monitor);

struct InitOptions {
  EventSources data;
};

/// Drafts a commented card for the files.
std::string init(const InitOptions& options, const Monitor& monitor);

struct ConvertOptions {
  EventSources data;
  std::vector<std::string> columns;  ///< Columns, or "name=expression"; all if there are none.
  OutputTarget output;
};

void convert(const ConvertOptions& options, const Monitor& monitor);

}  // namespace unsmear
