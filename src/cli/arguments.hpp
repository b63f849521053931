#pragma once

#include <optional>
#include <tuple>
#include <variant>

#include "unsmear/jobs/jobs.hpp"

namespace CLI {
class App;
}

namespace unsmear {

template <class Result, class Options>
Options options_of(Result (*)(const Options&, const Monitor&));

/// A command. Its function is part of the type, so that the launcher need not link it.
template <auto function>
struct Job {
  using Options = decltype(options_of(function));
  const char* name;
  const char* help;
};

/// Lists every command, in the order of the help. commands.cpp defines the arguments of each.
inline constexpr std::tuple all_jobs{
    Job<inspect>{"inspect", "Show what an event file or a model holds"},
    Job<init>{"init", "Print a commented draft card for a file"},
    Job<convert>{"convert", "Write events in another format"},
    Job<simulate>{"simulate", "Simulate paired truth and reco events with Pythia 8 and Delphes"},
    Job<plugin>{"plugin", "Compile MadGraph's C++ output into a matrix element plug-in"},
    Job<train>{"train", "Train the model that a card describes"},
    Job<unfold>{"unfold", "Sample each reco event's posterior over the truth"},
    Job<fold>{"fold", "Simulate the detector for each truth event"},
    Job<generate>{"generate", "Generate events like those of the training"},
    Job<measure>{"measure", "Fit theory parameters by the matrix element method"},
    Job<adapt>{"adapt", "Replace the simulation's prior with the data's"},
    Job<xsec>{"xsec", "Measure differential cross sections with uncertainties"},
    Job<tag>{"tag", "Score each event, with larger values for signal"},
    Job<scan>{"scan", "Train a tagger by every method, and draw rejection against sculpting"},
    Job<merge>{"merge", "Make the result of all the shards of a run"},
    Job<report>{"report", "Judge or compare models on simulated events that they have not seen"},
};

template <class... Jobs>
std::variant<typename Jobs::Options...> any_options_of(std::tuple<Jobs...>);

struct Command {
  decltype(any_options_of(all_jobs)) job;
  bool quiet = false;
};

/// Adds every subcommand. The one that is parsed fills in `command`.
void add_commands(CLI::App& app, Command& command);

/// Returns nothing where it has printed the help or the version. Throws InputError for bad usage.
std::optional<Command> parse_arguments(int argc, char** argv);

}  // namespace unsmear
