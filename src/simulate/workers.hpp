#pragma once

#include <unistd.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "unsmear/base/monitor.hpp"
#include "unsmear/simulate/chunk.hpp"

// The processes that simulate, and the messages between them and the job.
namespace unsmear {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

/// Creates a file without a name, which forked processes share.
Descriptor file_in_memory();

/// Forks a process that is killed when the calling thread ends. Returns 0 in the child.
int fork_dependent();

/// Describes a status from waitpid, as in "was killed by signal 9 (Killed)".
std::string how_it_ended(int status);

/// What the job and its workers tell each other.
struct Message {
  enum class Kind : std::uint64_t {
    card,         ///< To the workers, first: the simulation's text.
    start,        ///< To the workers: a ChunkRequest.
    wait,         ///< To the workers: answer when any chunk ends.
    chunk,        ///< A SimulatedChunk.
    input_error,  ///< Its message.
    failure,      ///< Its message.
  };

  Kind kind;
  std::string bytes;
};

/// Writes to a socket or a file. On failure it returns false, with the cause in errno.
[[nodiscard]] bool send_message(const Descriptor& to, const Message& message);

/// Returns nothing at the end, or where the message is cut short or fails its checksum.
std::optional<Message> receive_message(const Descriptor& from);

/// The processes that simulate: the program unsmear-simulate, which lies beside the running one,
/// and a fork of it for each chunk. They end with this object, or with the thread that made it.
class Workers {
 public:
  /// `card` is a simulation's text, and `plugin` the path of its matrix element or empty.
  Workers(const std::string& card, const std::string& plugin);
  ~Workers();
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  /// Chunks must be started in rising order.
  void start(const ChunkRequest& request);

  /// Returns whichever started chunk ends first. Throws what the worker threw, Cancelled where the
  /// monitor asks, and std::runtime_error where a worker died.
  SimulatedChunk finished(const Monitor& monitor);

 private:
  void send(const Message& message) const;
  [[nodiscard]] std::string last_words() const;

  Descriptor socket_;
  Descriptor log_;  ///< Their standard error.
  int process_ = -1;
};

}  // namespace unsmear
