#pragma once

#include <optional>
#include <variant>

#include "unsmear/jobs/cross_section_jobs.hpp"
#include "unsmear/jobs/jobs.hpp"
#include "unsmear/jobs/tagging_jobs.hpp"

namespace unsmear {

struct Command {
  std::variant<TrainOptions, UnfoldOptions, FoldOptions, GenerateOptions, MeasureOptions,
               ReportOptions, InspectOptions, InitOptions, ConvertOptions, SimulateOptions,
               PluginOptions, MergeOptions, AdaptOptions, XsecOptions, TagOptions, ScanOptions>
      job;
  bool quiet = false;
};

/// Nothing where it has printed the help or the version. Throws InputError for bad usage.
std::optional<Command> parse_arguments(int argc, char** argv);

}  // namespace unsmear
