#include "unsmear/cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <iostream>

#include "unsmear/base/text.hpp"
#include "unsmear/base/version.hpp"

namespace unsmear {
namespace {

std::string option_words(const CLI::App& app) {
  std::string words;
  for (const auto* option : app.get_options()) {
    for (const auto& name : option->get_lnames()) words += " --" + name;
  }
  return words;
}

/// Completes commands and their options, and leaves all else to the shell's file names.
std::string completion_script(const CLI::App& app) {
  std::string commands, cases;
  for (const auto* job : app.get_subcommands({})) {
    commands += job->get_name() + " ";
    cases += formatted("    *:{}:-*) words='{}' ;;\n", job->get_name(), option_words(*job));
  }
  return formatted(R"script(_unsmear() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  case $COMP_CWORD:${{COMP_WORDS[1]}}:$word in
    1:*) words='{}{}' ;;
{}  esac
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _unsmear unsmear
)script",
                   commands, option_words(app), cases);
}

}  // namespace

std::optional<Command> parse_arguments(int argc, char** argv) {
  Command command;
  CLI::App app("Learned inference for LHC events: unfolding, measuring, tagging and generating.",
               "unsmear");
  app.set_version_flag("--version", std::string("unsmear ") + version());
  app.require_subcommand(1);
  add_commands(app, command);
  app.add_flag_callback(
         "--completion",
         [&app] {
           std::cout << completion_script(app);
           throw CLI::Success();
         },
         "Print a script for bash's completion: source <(unsmear --completion)")
      ->trigger_on_parse();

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
