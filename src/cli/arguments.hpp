#pragma once

#include <optional>
#include <variant>

#include "unsmear/jobs/jobs.hpp"

namespace unsmear {

struct Command {
  std::variant<TrainOptions, UnfoldOptions, FoldOptions, GenerateOptions, MeasureOptions,
               ReportOptions, InspectOptions, InitOptions, ConvertOptions, SimulateOptions,
               PluginOptions>
      job;
  bool quiet = false;
};

/// Nothing where it has printed the help or the version. Throws InputError for bad usage.
std::optional<Command> parse_arguments(int argc, char** argv);

}  // namespace unsmear
