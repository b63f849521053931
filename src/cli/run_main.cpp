// Runs a command's job, alone or as one of mpirun's ranks. The launcher starts it.

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <array>
#include <functional>
#include <iostream>
#include <span>

#include "unsmear/base/output_file.hpp"
#include "unsmear/base/threads.hpp"
#include "unsmear/cli/arguments.hpp"
#include "unsmear/cli/terminal.hpp"
#include "unsmear/exec/ranks/ranks.hpp"

namespace unsmear {
namespace {

/// A killed process cannot remove its temporary files, so a child waits for its end and does.
void sweep_after_exit(const std::vector<std::filesystem::path>& outputs) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  if (fork() != 0) {
    close(ends[0]);
    return;
  }
  setsid();
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, ends[1]}) {
    close(descriptor);
  }
  char none = 0;
  if (read(ends[0], &none, 1) == 0) {
    std::error_code ignored;
    for (const auto& output : outputs) {
      const auto path =
          std::filesystem::weakly_canonical(std::filesystem::absolute(output, ignored), ignored);
      OutputFile::sweep(path.parent_path());
      OutputFile::sweep(path);
    }
  }
  _exit(0);
}

/// Returns the files and folders that a job's options name as outputs.
template <class Options>
std::vector<std::filesystem::path> outputs_of(const Options& options) {
  std::vector<std::filesystem::path> outputs;
  if constexpr (requires { options.output; }) outputs.push_back(OutputTarget(options.output).path);
  if constexpr (requires { options.json.filename(); }) outputs.push_back(options.json);
  if constexpr (requires { options.pdf; }) outputs.push_back(options.pdf);
  if constexpr (requires { options.report; }) outputs.push_back(options.report);
  if constexpr (requires { options.models; }) outputs.push_back(options.models);
  return outputs;
}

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

/// Calls `run` with the command's monitor. Under mpirun it first joins the other ranks, and tells
/// the command's options of them. A command that cannot be shared out is run by rank 0 alone.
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

/// Runs the job if it is the one that `command` names, and prints its result.
template <auto function>
void run_if_named(Job<function>, Command& command, std::span<char*> arguments) {
  using Options = Job<function>::Options;
  const auto* options = std::get_if<Options>(&command.job);
  if (options == nullptr) return;
  sweep_after_exit(outputs_of(*options));
  run_on_ranks(command, arguments, [&](const Monitor& monitor) {
    if constexpr (std::is_void_v<decltype(function(*options, monitor))>) {
      function(*options, monitor);
    } else if constexpr (std::is_same_v<Options, InitOptions>) {
      std::cout << function(*options, monitor);  // A card must keep every byte.
    } else {
      std::cout << printable(function(*options, monitor));
      if (std::is_same_v<Options, ReportOptions>) std::cout << '\n';
    }
  });
}

}  // namespace
}  // namespace unsmear

int main(int argc, char** argv) {
  using namespace unsmear;
  // Batches come and go. Keeping their memory saves faulting it in again for each.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  return exit_status_of([&] {
    auto command = parse_arguments(argc, argv);
    if (!command) return;
    const std::span arguments(argv, argc);
    std::apply([&](auto... jobs) { (run_if_named(jobs, *command, arguments), ...); }, all_jobs);
  });
}
