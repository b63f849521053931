#include <CLI/CLI.hpp>
#include <charconv>

#include "unsmear/base/format.hpp"
#include "unsmear/cli/arguments.hpp"

namespace unsmear {
namespace {

constexpr const char* sources_help = "Event files: FILE, FILE:TREE or a glob";
constexpr const char* events_output_help = "A .h5, .root, .parquet or .csv file";

Shard parse_shard(const std::string& text) {
  constexpr std::size_t max_shards = 1'000'000;
  const auto read = [](std::string_view digits, std::size_t& number) {
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    return error == std::errc() && end == digits.end();
  };
  Shard shard;
  const auto slash = text.find('/');
  if (slash == text.npos || !read(text.substr(0, slash), shard.index) ||
      !read(text.substr(slash + 1), shard.count) || shard.index >= shard.count ||
      shard.count > max_shards) {
    throw CLI::ValidationError(formatted(
        "--shard is '{}'; give i/N with i from 0 to N - 1, as in 0/10, and N up to a million",
        text));
  }
  return shard;
}

/// Adds options to a subcommand. One that several commands take is defined once, here.
struct Subcommand {
  CLI::App& app;

  void model(std::filesystem::path& path, const char* help = "A trained model") const {
    app.add_option("MODEL", path, help)->required();
  }
  void card(std::filesystem::path& path, const char* help) const {
    app.add_option("CARD", path, help)->required();
  }
  CLI::Option* sources(const char* name, EventSources& into, const char* help) const {
    return app.add_option_function<std::vector<std::string>>(
        name, [&into](const auto& names) { into = names; }, help);
  }
  void files(EventSources& data, const char* help = sources_help) const {
    sources("FILE", data, help)->required();
  }
  void data(EventSources& data) const {
    sources("--data", data, "Event files, in place of the card's");
  }
  void truth(EventSources& truth) const {
    sources("--truth", truth, "Files with the truth, where the card joins it from other files");
  }
  void plugin(std::filesystem::path& path) const {
    app.add_option("--plugin", path, "A matrix element plug-in, in place of a built-in one")
        ->type_name("LIB");
  }
  void output(std::filesystem::path& path, const char* help = events_output_help) const {
    app.add_option("-o,--output", path, help)->required();
  }
  void json_and_pdf(std::filesystem::path& json, std::filesystem::path& pdf) const {
    app.add_option("--json", json, "Also write every number to this file");
    app.add_option("--pdf", pdf, "Also write every plot into this folder");
  }

  /// Adds an option for a whole number from `low` to `high`.
  template <class Number>
  CLI::Option* number(const char* name, Number& value, const char* help, std::int64_t low = 1,
                      std::int64_t high = 1'000'000'000) const {
    return app.add_option(name, value, help)->check(CLI::Range(low, high).description(""));
  }
  void count(const char* name, std::size_t& value, const char* help) const {
    number(name, value, help)->capture_default_str();
  }
  /// Adds an option that takes one value each time that it is given.
  void repeated(const char* name, std::vector<std::string>& values, const char* type,
                const char* help) const {
    app.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
  }

  void network(std::optional<std::uint64_t>& network) const {
    number("--network", network, "Use a Bayesian model's sampled network of this number", 0,
           INT64_MAX);
  }
  void resume(bool& resume) const {
    app.add_flag("--resume", resume, "Go on where an interrupted run stopped");
  }
  void sharing(Sharing& sharing) const {
    app.add_option_function<std::string>(
           "--shard", [&sharing](const std::string& text) { sharing.shard = parse_shard(text); },
           "Do only part i of N, counted from 0, and write it for `unsmear merge`")
        ->type_name("i/N");
    resume(sharing.resume);
  }

  // Each of these four includes the one before it.
  void threads(RunOptions& run) const {
    number("--threads", run.threads,
           "Threads to use; by default OMP_NUM_THREADS, or the available cores", 1, 1024);
  }
  void seeded(RunOptions& run) const {
    number("--seed", run.seed, "Seed of the random numbers", 0, INT64_MAX);
    threads(run);
  }
  void follows_card(RunOptions& run) const {
    repeated("--set", run.overrides, "KEY=VALUE",
             "Override a key of the card, written as table.key=value");
    seeded(run);
  }
  void device(RunOptions& run, std::string_view verb = "evaluated") const {
    app.add_option("--device", run.device,
                   formatted("Where networks are {}: cpu, cuda or cuda:N", verb))
        ->capture_default_str();
  }
  void trains(RunOptions& run) const {
    follows_card(run);
    device(run, "trained");
  }
};

void define(const Subcommand& add, InspectOptions& options) {
  add.files(options.data, "A model, or event files: FILE, FILE:TREE or a glob");
  add.repeated("--column", options.columns, "EXPR",
               "Summarise this column or expression, in the file's own units");
  add.app.add_flag("--json", options.json, "Print JSON");
}

void define(const Subcommand& add, InitOptions& options) { add.files(options.data); }

void define(const Subcommand& add, ConvertOptions& options) {
  add.files(options.data);
  add.output(options.output.path);
  add.repeated("--column", options.columns, "[NAME=]EXPR",
               "Write only this column, or this expression under a name");
}

void define(const Subcommand& add, SimulateOptions& options) {
  add.card(options.card, "The simulation, in TOML");
  add.number("-n,--events", options.events, "Events to write")->required();
  add.output(options.output);
  add.plugin(options.plugin);
  add.sharing(options.sharing);
  add.follows_card(options.run);
}

void define(const Subcommand& add, PluginOptions& options) {
  add.app.add_option("MADGRAPH_FOLDER", options.folder, "What 'output standalone_cpp' made")
      ->required();
  add.output(options.output, "The shared library");
}

void define(const Subcommand& add, TrainOptions& options) {
  add.card(options.card.name, "The analysis, in TOML");
  add.data(options.data);
  add.truth(options.truth);
  add.output(options.output, "The model file");
  add.resume(options.resume);
  add.trains(options.run);
}

void define(const Subcommand& add, UnfoldOptions& options) {
  add.model(options.model);
  add.files(options.data);
  add.count("-n,--samples", options.samples, "Samples for each event");
  add.app.add_flag("--medians", options.medians, "Also write each event's medians and spreads");
  add.app.add_flag("--log-density", options.log_density, "Also write each sample's log density");
  add.network(options.network);
  add.output(options.output.path);
  add.sharing(options.sharing);
  add.follows_card(options.run);
  add.device(options.run);
}

void define(const Subcommand& add, FoldOptions& options) {
  options.samples = 1;
  define(add, static_cast<UnfoldOptions&>(options));
}

void define(const Subcommand& add, GenerateOptions& options) {
  add.model(options.model);
  add.number("-n,--events", options.events, "Events to write")->required();
  add.network(options.network);
  add.output(options.output.path);
  add.sharing(options.sharing);
  add.seeded(options.run);
  add.device(options.run);
}

void define(const Subcommand& add, MeasureOptions& options) {
  add.model(options.model);
  add.files(options.data);
  add.plugin(options.plugin);
  add.sources("--calibration", options.calibration,
              "Simulated events, to calibrate bias and coverage by pseudo-experiments");
  add.output(options.output.path);
  add.app.add_option("--json", options.json, "Also write the fit and its curves to this file");
  add.sharing(options.sharing);
  add.follows_card(options.run);
  add.device(options.run);
}

void define(const Subcommand& add, AdaptOptions& options) {
  add.model(options.model, "A trained unfolding");
  add.files(options.data, "The data: FILE, FILE:TREE or a glob");
  add.sources("--simulation", options.simulation, "Paired events, such as the training's")
      ->required();
  add.truth(options.truth);
  add.output(options.output, "The adapted model");
  add.app.add_option("--report", options.report, "The HTML page; by default OUTPUT.html");
  add.json_and_pdf(options.json, options.pdf);
  add.number("--iterations", options.iterations,
             "The most classifier iterations after the direct fit", 0, 100)
      ->capture_default_str();
  add.repeated("--set-simulation", options.simulation_overrides, "KEY=VALUE",
               "As --set, which changes how the data are read, for the simulation");
  add.resume(options.resume);
  add.trains(options.run);
}

void define(const Subcommand& add, XsecOptions& options) {
  add.card(options.card.name, "The measurement, in TOML");
  add.output(options.output, "The folder for the results");
  add.sharing(options.sharing);
  add.trains(options.run);
}

void define(const Subcommand& add, TagOptions& options) {
  add.model(options.model, "A trained tagger");
  add.files(options.data);
  add.number("--working-point", options.working_point,
             "Also write which events pass the cut that keeps this much of the training's signal",
             1, 99)
      ->type_name("PERCENT");
  add.output(options.output.path);
  add.sharing(options.sharing);
  add.follows_card(options.run);
}

void define(const Subcommand& add, ScanOptions& options) {
  add.card(options.card.name, "A tagger's card");
  add.data(options.data);
  add.truth(options.truth);
  auto* test = add.sources("--test", options.test,
                           "Events to judge on; by default a third of the others is held out");
  add.sources("--test-background", options.test_background,
              "Their background, where the card has separate files for it")
      ->needs(test);
  add.number("--points", options.points, "Values of lambda for each method that has one", 1, 20)
      ->capture_default_str();
  add.output(options.output, "The HTML page");
  add.json_and_pdf(options.json, options.pdf);
  add.app.add_option("--models", options.models, "Also write every tagger into this folder");
  add.sharing(options.sharing);
  add.trains(options.run);
}

void define(const Subcommand& add, MergeOptions& options) {
  add.app.add_option("SHARD", options.shards, "What --shard wrote: files or a glob")->required();
  add.output(options.output, "The output, as the shards' command takes it");
  add.app.add_option("--json", options.json, "As the shards' command takes it");
  add.plugin(options.plugin);
  add.threads(options.run);
}

void define(const Subcommand& add, ReportOptions& options) {
  add.model(options.model);
  add.files(options.data,
            "Any other models to compare, then event files: FILE, FILE:TREE or a glob");
  add.truth(options.truth);
  add.output(options.output, "The HTML page");
  add.json_and_pdf(options.json, options.pdf);
  add.count("-n,--samples", options.samples, "Samples for each event");
  add.number("--events", options.events, "Use at most this many events [50000; for a tagger all]");
  add.sources("--training", options.training,
              "Training events: for the ABC posterior, or a generator's if they have moved");
  add.app.add_flag("--fold", options.fold, "For an INN: judge its detector simulation");
  add.plugin(options.plugin);
  add.count("--integrals", options.integrals, "For a measurement: integrate at most this many");
  add.count("--experiment", options.experiment, "For a measurement: events in a pseudo-experiment");
  add.trains(options.run);
}

template <auto function>
void add_command(CLI::App& program, Command& command, Job<function> job) {
  auto options = std::make_shared<typename Job<function>::Options>();
  CLI::App& app = *program.add_subcommand(job.name, job.help);
  app.callback([&command, options] { command.job = *options; });
  define({app}, *options);
  app.add_flag("-q,--quiet", command.quiet, "Print only results, warnings and errors");
}

}  // namespace

void add_commands(CLI::App& app, Command& command) {
  std::apply([&](auto... jobs) { (add_command(app, command, jobs), ...); }, all_jobs);
}

}  // namespace unsmear
