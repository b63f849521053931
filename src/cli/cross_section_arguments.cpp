#include "unsmear/cli/options.hpp"

namespace unsmear {
namespace {

void add_adapt(CLI::App& app, Command& command) {
  auto [job, options] = add_job<AdaptOptions>(app, command, "adapt",
                                              "Replace the simulation's prior with the data's");
  job.add_option("MODEL", options.model, "A trained unfolding")->required();
  job.add_option("FILE", options.data, "The data: FILE, FILE:TREE or a glob")->required();
  job.add_option("--simulation", options.simulation, "Paired events, such as the training's")
      ->required();
  job.add_option("--truth", options.truth, truth_help);
  job.add_option("-o,--output", options.output, "The adapted model")->required();
  job.add_option("--report", options.report, "The HTML page; by default OUTPUT.html");
  job.add_option("--json", options.json, "Also write every number to this file");
  job.add_option("--pdf", options.pdf, "Also write every plot into this folder");
  job.add_option("--iterations", options.iterations,
                 "The most classifier iterations after the direct fit")
      ->capture_default_str()
      ->check(CLI::Range(0, 100).description(""));
  job.add_option("--set-simulation", options.simulation_overrides,
                 "As --set, which changes how the data are read, for the simulation")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  add_run_options(job, options.run, command);
}

void add_xsec(CLI::App& app, Command& command) {
  auto [job, options] = add_job<XsecOptions>(
      app, command, "xsec", "Measure differential cross sections with uncertainties");
  job.add_option("CARD", options.card, "The measurement, in TOML")->required();
  job.add_option("-o,--output", options.output, "The folder for the results")->required();
  add_sharing(job, options.sharing);
  add_run_options(job, options.run, command);
}

}  // namespace

void add_cross_sections(CLI::App& app, Command& command) {
  add_adapt(app, command);
  add_xsec(app, command);
}

}  // namespace unsmear
