#pragma once

#include "unsmear/exec/options.hpp"

namespace unsmear {

struct InitOptions {
  EventSources data;
};

/// Drafts a commented card for the files.
std::string init(const InitOptions& options, const Monitor& monitor);

struct ConvertOptions {
  EventSources data;
  std::vector<std::string> columns;  ///< Columns, or "name=expression"; all if there are none.
  std::filesystem::path output;
};

void convert(const ConvertOptions& options, const Monitor& monitor);

}  // namespace unsmear
