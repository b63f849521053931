#include "unsmear/cli/options.hpp"

namespace unsmear {
namespace {

void add_tag(CLI::App& app, Command& command) {
  auto [job, options] =
      add_job<TagOptions>(app, command, "tag", "Score each event, with larger values for signal");
  job.add_option("MODEL", options.model, "A trained tagger")->required();
  job.add_option("FILE", options.data, sources_help)->required();
  job.add_option(
         "--working-point", options.working_point,
         "Also write which events pass the cut that keeps this much of the training's signal")
      ->type_name("PERCENT")
      ->check(CLI::Range(1, 99).description(""));
  job.add_option("-o,--output", options.output, output_help)->required();
  add_sharing(job, options.sharing);
  add_run_options(job, options.run, command);
  job.remove_option(job.get_option("--device"));
}

void add_scan(CLI::App& app, Command& command) {
  auto [job, options] = add_job<ScanOptions>(
      app, command, "scan", "Train a tagger by every method, and draw rejection against sculpting");
  job.add_option("CARD", options.card, "A tagger's card")->required();
  job.add_option("--data", options.data, "Event files, in place of the card's");
  job.add_option("--truth", options.truth, truth_help);
  auto* test = job.add_option("--test", options.test,
                              "Events to judge on; by default a third of the others is held out");
  job.add_option("--test-background", options.test_background,
                 "Their background, where the card has separate files for it")
      ->needs(test);
  job.add_option("--points", options.points, "Values of lambda for each method that has one")
      ->capture_default_str()
      ->check(CLI::Range(1, 20).description(""));
  job.add_option("-o,--output", options.output, "The HTML page")->required();
  job.add_option("--json", options.json, "Also write every number to this file");
  job.add_option("--pdf", options.pdf, "Also write every plot into this folder");
  job.add_option("--models", options.models, "Also write every tagger into this folder");
  add_sharing(job, options.sharing);
  add_run_options(job, options.run, command);
}

}  // namespace

void add_tagging(CLI::App& app, Command& command) {
  add_tag(app, command);
  add_scan(app, command);
}

}  // namespace unsmear
