#include "unsmear/cli/arguments.hpp"

#include <charconv>

#include "unsmear/base/text.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/cli/options.hpp"

namespace unsmear {
namespace {

void add_train(CLI::App& app, Command& command) {
  auto [job, options] =
      add_job<TrainOptions>(app, command, "train", "Train the model that a card describes");
  job.add_option("CARD", options.card, "The analysis, in TOML")->required();
  job.add_option("--data", options.data, "Event files, in place of the card's");
  job.add_option("--truth", options.truth, truth_help);
  job.add_option("-o,--output", options.output, "The model file")->required();
  job.add_flag("--resume", options.resume, "Go on from the checkpoint of an interrupted training");
  add_run_options(job, options.run, command);
}

void add_network(CLI::App& job, std::optional<std::uint64_t>& network) {
  job.add_option("--network", network, "Use a Bayesian model's sampled network of this number")
      ->check(CLI::Range(std::int64_t{0}, INT64_MAX).description(""));
}

template <class Options>
void add_sampling(CLI::App& app, Command& command, const char* name, const char* help,
                  std::size_t samples) {
  auto [job, options] = add_job<Options>(app, command, name, help);
  job.add_option("MODEL", options.model, "A trained model")->required();
  job.add_option("FILE", options.data, sources_help)->required();
  add_count(job, "-n,--samples", options.samples = samples, "Samples for each event");
  add_network(job, options.network);
  job.add_option("-o,--output", options.output, output_help)->required();
  add_sharing(job, options.sharing);
  add_run_options(job, options.run, command);
}

void add_generate(CLI::App& app, Command& command) {
  auto [job, options] = add_job<GenerateOptions>(app, command, "generate",
                                                 "Generate events like those of the training");
  job.add_option("MODEL", options.model, "A trained model")->required();
  add_count(job, "-n,--events", options.events, "Events to write")->required()->default_str("");
  add_network(job, options.network);
  job.add_option("-o,--output", options.output, output_help)->required();
  add_sharing(job, options.sharing);
  add_run_options(job, options.run, command);
  for (const char* unused : {"--device", "--set"}) job.remove_option(job.get_option(unused));
}

void add_measure(CLI::App& app, Command& command) {
  auto [job, options] = add_job<MeasureOptions>(
      app, command, "measure", "Fit theory parameters by the matrix element method");
  job.add_option("MODEL", options.model, "A trained model")->required();
  job.add_option("FILE", options.data, sources_help)->required();
  job.add_option("--plugin", options.plugin, plugin_help)->type_name("LIB");
  job.add_option("--calibration", options.calibration,
                 "Simulated events, to calibrate bias and coverage by pseudo-experiments");
  job.add_option("-o,--output", options.output, output_help)->required();
  job.add_option("--json", options.json, "Also write the fit and its curves to this file");
  add_sharing(job, options.sharing);
  add_run_options(job, options.run, command);
  job.remove_option(job.get_option("--device"));
}

void add_report(CLI::App& app, Command& command) {
  auto [job, options] =
      add_job<ReportOptions>(app, command, "report",
                             "Judge or compare models on simulated events that they have not seen");
  job.add_option("MODEL", options.model, "A trained model")->required();
  job.add_option("FILE", options.data,
                 "Any other models to compare, then event files: FILE, FILE:TREE or a glob")
      ->required();
  job.add_option("--truth", options.truth, truth_help);
  job.add_option("-o,--output", options.output, "The HTML page")->required();
  job.add_option("--json", options.json, "Also write every number to this file");
  job.add_option("--pdf", options.pdf, "Also write every plot into this folder");
  add_count(job, "-n,--samples", options.samples, "Samples for each event");
  add_count(job, "--events", options.events, "Use at most this many events");
  job.add_option("--training", options.training,
                 "Training events: for the ABC posterior, or a generator's if they have moved");
  job.add_flag("--fold", options.fold, "For an INN: judge its detector simulation");
  job.add_option("--plugin", options.plugin, plugin_help)->type_name("LIB");
  add_count(job, "--integrals", options.integrals,
            "For a measurement: integrate at most this many");
  add_count(job, "--experiment", options.experiment,
            "For a measurement: events in a pseudo-experiment");
  add_run_options(job, options.run, command);
}

void add_inspect(CLI::App& app, Command& command) {
  auto [job, options] =
      add_job<InspectOptions>(app, command, "inspect", "Show what an event file or a model holds");
  job.add_option("FILE", options.data, "A model, or event files: FILE, FILE:TREE or a glob")
      ->required();
  job.add_option("--column", options.columns,
                 "Summarise this column or expression, in the file's own units")
      ->type_name("EXPR")
      ->allow_extra_args(false);
  job.add_flag("--json", options.json, "Print JSON");
  add_quiet(job, command);
}

void add_init(CLI::App& app, Command& command) {
  auto [job, options] =
      add_job<InitOptions>(app, command, "init", "Print a commented draft card for a file");
  job.add_option("FILE", options.data, sources_help)->required();
  add_quiet(job, command);
}

void add_convert(CLI::App& app, Command& command) {
  auto [job, options] =
      add_job<ConvertOptions>(app, command, "convert", "Write events in another format");
  job.add_option("FILE", options.data, sources_help)->required();
  job.add_option("-o,--output", options.output, output_help)->required();
  job.add_option("--column", options.columns, "Write only this column, or NAME=EXPR")
      ->type_name("NAME")
      ->allow_extra_args(false);
  add_quiet(job, command);
}

void add_simulate(CLI::App& app, Command& command) {
  auto [job, options] = add_job<SimulateOptions>(
      app, command, "simulate", "Simulate paired truth and reco events with Pythia 8 and Delphes");
  job.add_option("CARD", options.card, "The simulation, in TOML")->required();
  add_count(job, "-n,--events", options.events, "Events to write")->required()->default_str("");
  job.add_option("-o,--output", options.output, output_help)->required();
  job.add_option("--plugin", options.plugin, plugin_help)->type_name("LIB");
  add_sharing(job, options.sharing);
  add_run_options(job, options.run, command);
  job.remove_option(job.get_option("--device"));
}

void add_plugin(CLI::App& app, Command& command) {
  auto [job, options] = add_job<PluginOptions>(
      app, command, "plugin", "Compile MadGraph's C++ output into a matrix element plug-in");
  job.add_option("MADGRAPH_FOLDER", options.folder, "What 'output standalone_cpp' made")
      ->required();
  job.add_option("-o,--output", options.output, "The shared library")->required();
  add_quiet(job, command);
}

void add_merge(CLI::App& app, Command& command) {
  auto [job, options] =
      add_job<MergeOptions>(app, command, "merge", "Make the result of all the shards of a run");
  job.add_option("SHARD", options.shards, "What --shard wrote: files or a glob")->required();
  job.add_option("-o,--output", options.output, "The output, as the shards' command takes it")
      ->required();
  job.add_option("--json", options.json, "As the shards' command takes it");
  job.add_option("--plugin", options.plugin,
                 "For a measurement: the shards' matrix element plug-in")
      ->type_name("LIB");
  add_run_options(job, options.run, command);
  for (const char* unused : {"--device", "--set", "--seed"})
    job.remove_option(job.get_option(unused));
}

Shard parse_shard(const std::string& text) {
  constexpr std::size_t most_shards = 1'000'000;
  const auto read = [](std::string_view digits, std::size_t& number) {
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    return error == std::errc() && end == digits.end();
  };
  Shard shard;
  const auto slash = text.find('/');
  if (slash == text.npos || !read(text.substr(0, slash), shard.index) ||
      !read(text.substr(slash + 1), shard.count) || shard.index >= shard.count ||
      shard.count > most_shards) {
    throw CLI::ValidationError(std::format(
        "--shard is '{}'; give i/N with i from 0 to N - 1, as in 0/10, and N up to a million",
        text));
  }
  return shard;
}

}  // namespace

void add_sharing(CLI::App& app, Sharing& sharing) {
  app.add_option_function<std::string>(
         "--shard", [&sharing](const std::string& text) { sharing.shard = parse_shard(text); },
         "Do only part i of N, counted from 0, and write it for `unsmear merge`")
      ->type_name("i/N");
  app.add_flag("--resume", sharing.resume, "Go on where an interrupted run stopped");
}

std::optional<Command> parse_arguments(int argc, char** argv) {
  Command command;
  CLI::App app("Learned inference for LHC events: unfolding, measuring and generating with flows.",
               "unsmear");
  app.set_version_flag("--version", std::string("unsmear ") + version());
  app.require_subcommand(1);
  add_inspect(app, command);
  add_init(app, command);
  add_convert(app, command);
  add_simulate(app, command);
  add_plugin(app, command);
  add_train(app, command);
  add_sampling<UnfoldOptions>(app, command, "unfold",
                              "Sample each reco event's posterior over the truth", 20);
  add_sampling<FoldOptions>(app, command, "fold", "Simulate the detector for each truth event", 1);
  add_generate(app, command);
  add_measure(app, command);
  add_cross_sections(app, command);
  add_tagging(app, command);
  add_merge(app, command);
  add_report(app, command);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    if (!app.get_subcommands().empty()) {
      throw InputError("{}; see unsmear {} --help", error.what(),
                       app.get_subcommands()[0]->get_name());
    }
    std::vector<std::string> names;
    for (const auto* job : app.get_subcommands({})) names.push_back(job->get_name());
    if (argc < 2) {
      throw InputError("no command is given; choose from {}, or see unsmear --help", join(names));
    }
    throw InputError("'{}' is not a command; {}", argv[1], suggest(argv[1], names));
  }
  return command;
}

}  // namespace unsmear
