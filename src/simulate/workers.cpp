#include "unsmear/simulate/workers.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <system_error>
#include <utility>

#include "unsmear/base/format.hpp"

namespace unsmear {

Workers::Workers(const std::string& card, const std::string& plugin) : log_(file_in_memory()) {
  const auto program =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("unsmear-simulate");
  const Descriptor nowhere(::open("/dev/null", O_WRONLY | O_CLOEXEC));
  std::array<int, 2> ends{};
  if (nowhere.get() < 0 || ::access(program.c_str(), X_OK) != 0 ||
      ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot start " + program.string());
  }
  socket_ = Descriptor(ends[0]);
  {
    const Descriptor theirs(ends[1]);
    process_ = fork_dependent();
    if (process_ == 0) {
      ::dup2(theirs.get(), STDIN_FILENO);
      ::dup2(nowhere.get(), STDOUT_FILENO);
      ::dup2(log_.get(), STDERR_FILENO);
      ::execl(program.c_str(), program.c_str(), plugin.c_str(), nullptr);
      ::_exit(127);
    }
  }
  send({Message::Kind::card, card});
}

Workers::~Workers() {
  if (process_ < 0) return;
  ::kill(process_, SIGKILL);
  ::waitpid(process_, nullptr, 0);
}

void Workers::send(const Message& message) const {
  // Where they have ended, `finished` finds the reason.
  std::ignore = send_message(socket_, message);
}

void Workers::start(const ChunkRequest& request) {
  send({Message::Kind::start, {reinterpret_cast<const char*>(&request), sizeof request}});
}

std::string Workers::last_words() const {
  std::string tail(300, '\0');
  const auto from = std::max<off_t>(0, ::lseek(log_.get(), 0, SEEK_END) - std::ssize(tail));
  tail.resize(std::max<ssize_t>(0, ::pread(log_.get(), tail.data(), tail.size(), from)));
  tail.erase(tail.find_last_not_of(" \n") + 1);
  return tail.empty() ? "" : formatted(", after saying \"{}\"", tail.substr(tail.rfind('\n') + 1));
}

SimulatedChunk Workers::finished(const Monitor& monitor) {
  send({Message::Kind::wait});
  pollfd answer{socket_.get(), POLLIN};
  while (::poll(&answer, 1, 100) <= 0) monitor.stop_if_cancelled();
  auto message = receive_message(socket_);
  if (message && message->kind == Message::Kind::chunk) {
    return SimulatedChunk::parse(message->bytes);
  }
  // Ctrl-C reaches the workers too.
  monitor.stop_if_cancelled();
  if (!message) {
    int status = 0;
    ::kill(process_, SIGKILL);
    ::waitpid(std::exchange(process_, -1), &status, 0);
    message = {Message::Kind::failure, "a worker " + how_it_ended(status)};
  }
  if (message->kind == Message::Kind::input_error) throw InputError("{}", message->bytes);
  throw std::runtime_error(message->bytes + last_words());
}

}  // namespace unsmear
