// The program that users call. LibTorch and ROOT take most of a second to load, so this one links
// neither: it answers --help, checks the arguments and the card, and then becomes unsmear-run.

#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <system_error>

#include "unsmear/base/environment.hpp"
#include "unsmear/cli/arguments.hpp"
#include "unsmear/cli/terminal.hpp"
#include "unsmear/exec/ranks/ranks.hpp"
#include "unsmear/jobs/card/cards.hpp"

namespace unsmear {
namespace {

/// Returns false where nothing is left to do.
bool check(int argc, char** argv) {
  const auto command = parse_arguments(argc, argv);
  if (!command) return false;
  if (const auto* training = std::get_if<TrainOptions>(&command->job)) {
    read_training_card(training->card, training->run.overrides);
  }
  return true;
}

/// Checks the arguments on the ranks after the first, which reports any error. Were they to fail,
/// mpirun could end that one before it has spoken.
bool check_in_silence(int argc, char** argv) {
  std::cout.setstate(std::ios::failbit);
  bool is_good = false;
  try {
    is_good = parse_arguments(argc, argv).has_value();
  } catch (const InputError&) {
    is_good = false;
  }
  std::cout.clear();
  return is_good;
}

}  // namespace
}  // namespace unsmear

int main(int argc, char** argv) {
  using namespace unsmear;
  return exit_status_of([&] {
    if (!(launched_rank() > 0 ? check_in_silence : check)(argc, argv)) return;

    // ROOT's interpreter asks the compiler that it was built with for the standard headers.
    const char* path = std::getenv("PATH");
    setenv(
        "PATH",
        formatted("{}:{}", in_environment("bin").string(), path != nullptr ? path : "/usr/bin:/bin")
            .c_str(),
        1);

    const auto program =
        std::filesystem::read_symlink("/proc/self/exe").parent_path() / "../libexec/unsmear-run";
    execv(program.c_str(), argv);
    throw std::system_error(errno, std::generic_category(), "cannot start " + program.string());
  });
}
