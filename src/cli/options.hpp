#pragma once

#include <CLI/CLI.hpp>

#include "unsmear/cli/arguments.hpp"

// What the subcommands' definitions share.

namespace unsmear {

inline constexpr const char* sources_help = "Event files: FILE, FILE:TREE or a glob";
inline constexpr const char* output_help = "A .h5, .root, .parquet, .csv or .tsv file";
inline constexpr const char* truth_help =
    "Files with the truth, where the card joins it from other files";
inline constexpr const char* plugin_help = "A matrix element plug-in, in place of a built-in one";

inline CLI::Option* add_count(CLI::App& app, const char* name, std::size_t& count,
                              const char* help) {
  return app.add_option(name, count, help)
      ->capture_default_str()
      ->check(CLI::Range(1, 1'000'000'000).description(""));
}

inline void add_quiet(CLI::App& app, Command& command) {
  app.add_flag("-q,--quiet", command.quiet, "Print only results, warnings and errors");
}

inline void add_run_options(CLI::App& app, RunOptions& run, Command& command) {
  app.add_option("--set", run.overrides, "Override the card, as in --set training.steps=1000")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  app.add_option("--seed", run.seed, "Seed of the random numbers")
      ->check(CLI::Range(std::int64_t{0}, INT64_MAX).description(""));
  app.add_option("--threads", run.threads, "Threads to use; all cores by default")
      ->check(CLI::Range(1, 1024).description(""));
  app.add_option("--device", run.device, "Where networks are trained: cpu, cuda or cuda:N")
      ->capture_default_str();
  add_quiet(app, command);
}

/// `--shard` and `--resume`. The options must hold it as their member `sharing`, beside `run`.
void add_sharing(CLI::App& app, Sharing& sharing);

/// Adds a subcommand that fills in an `Options` and makes it the command's job.
template <class Options>
std::pair<CLI::App&, Options&> add_job(CLI::App& app, Command& command, const char* name,
                                       const char* help) {
  auto options = std::make_shared<Options>();
  CLI::App& job = *app.add_subcommand(name, help);
  job.callback([&command, options] { command.job = *options; });
  return {job, *options};
}

/// `adapt` and `xsec`.
void add_cross_sections(CLI::App& app, Command& command);
/// `tag` and `scan`.
void add_tagging(CLI::App& app, Command& command);

}  // namespace unsmear
