#pragma once

#include <string>

#include "unsmear/base/monitor.hpp"
#include "unsmear/simulate/child_process.hpp"
#include "unsmear/simulate/chunk.hpp"

namespace unsmear {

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
