#include "unsmear/cli/on_ranks.hpp"

#include "unsmear/base/threads.hpp"
#include "unsmear/cli/terminal.hpp"
#include "unsmear/exec/ranks/launch.hpp"
#include "unsmear/exec/ranks/ranks.hpp"

namespace unsmear {
namespace {

/// Returns false for a command that cannot be shared out.
bool share_among(Ranks& ranks, Command& command) {
  return std::visit(
      [&](auto& options) {
        if constexpr (requires { options.sharing; }) {
          options.sharing.ranks = &ranks;
          if (options.run.threads == 0) options.run.threads = default_threads(ranks.cores());
          return true;
        }
        return false;
      },
      command.job);
}

void run_among(Ranks& ranks, Command& command, const std::function<void(const Monitor&)>& run) {
  const bool is_shared = ranks.have_one_command() && share_among(ranks, command);
  const Monitor terminal = terminal_monitor(command.quiet);
  Monitor monitor = ranks.rank() == 0 ? terminal : Monitor();
  monitor.cancelled = [&] { return terminal.cancelled() || ranks.must_stop(); };

  if (ranks.rank() > 0) {
    std::exception_ptr failure;
    try {
      if (is_shared) run(monitor);
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    ranks.leave(failure);
    return;
  }

  if (!is_shared) {
    ranks.dismiss();
    if (!ranks.have_one_command()) {
      throw InputError(
          "the ranks were given different commands; give all the same one, which they share out");
    }
    monitor.warn(formatted("this command is not shared out, so one of the {} ranks runs it alone",
                           ranks.size()));
  }
  try {
    run(monitor);
  } catch (const Cancelled&) {
    // Another rank's failure reaches this one as a request to stop.
    ranks.rethrow_failure();
    throw;
  }
  ranks.dismiss();
}

}  // namespace

void run_on_ranks(Command& command, std::span<char*> arguments,
                  const std::function<void(const Monitor&)>& run) {
  if (!launched_rank()) {
    run(terminal_monitor(command.quiet));
    return;
  }
  std::string line;
  for (const char* argument : arguments.subspan(1)) (line += argument) += '\0';
  Ranks ranks(open_transport(), line);
  run_among(ranks, command, run);
}

}  // namespace unsmear
