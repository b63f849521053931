// The only program that links Pythia and Delphes. It starts them once, and then forks a worker for
// each chunk, so that every chunk begins from the same state. Its standard input is a socket to
// the job, and its argument is a matrix element plug-in or empty.

#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <functional>
#include <map>
#include <system_error>

#include "unsmear/base/errors.hpp"
#include "unsmear/simulate/child_process.hpp"
#include "unsmear/simulate/simulator.hpp"

namespace unsmear {
namespace {

using Kind = Message::Kind;

/// Sends what `work` throws, and ends the process. ROOT's own clean-up is not safe after a fork.
[[noreturn]] void finish_with(const Descriptor& to, const std::function<void()>& work) {
  bool is_told = true;
  try {
    work();
  } catch (const InputError& error) {
    is_told = send_message(to, {Kind::input_error, error.what()});
  } catch (const std::exception& error) {
    is_told = send_message(to, {Kind::failure, formatted("a worker failed: {}", error.what())});
  }
  ::_exit(is_told ? 0 : 1);
}

void check(bool succeeded, const char* action) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), action);
}

void serve(const Descriptor& job, const char* plugin) {
  const auto card = receive_message(job);
  if (!card) return;
  auto simulation = parse_simulation(card->bytes);
  simulation.plugin = plugin;
  Simulator simulator(std::move(simulation));

  std::map<int, Descriptor> results;  // Each worker's file in memory, by its process id.
  while (const auto message = receive_message(job)) {
    if (message->kind == Kind::start) {
      ChunkRequest request;
      std::memcpy(&request, message->bytes.data(), sizeof request);
      simulator.prepare(request);
      auto result = file_in_memory();
      const int worker = fork_dependent();
      if (worker == 0) {
        finish_with(result, [&] {
          check(send_message(result, {Kind::chunk, simulator.run(request).bytes()}),
                "cannot store a chunk");
        });
      }
      results[worker] = std::move(result);
      continue;
    }
    int status = 0, worker = 0;
    while (!results.contains(worker = ::wait(&status))) {
      check(worker >= 0 || errno == EINTR, "cannot wait for a chunk");
    }
    const auto result = std::move(results.extract(worker).mapped());
    ::lseek(result.get(), 0, SEEK_SET);
    const Message died{Kind::failure, "a worker " + how_it_ended(status)};
    if (!send_message(job, receive_message(result).value_or(died))) return;
  }
}

}  // namespace
}  // namespace unsmear

int main(int argc, char** argv) {
  // ROOT would answer a crash by starting a debugger.
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGCHLD}) {
    std::signal(signal, SIG_DFL);
  }
  const unsmear::Descriptor job(STDIN_FILENO);
  unsmear::finish_with(job, [&] { unsmear::serve(job, argc > 1 ? argv[1] : ""); });
}
