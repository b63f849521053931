#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "unsmear/simulate/chunk.hpp"
#include "unsmear/simulate/message.hpp"

namespace unsmear {

/// The finished chunks of a run, in order, in a file that only grows. A kill can damage its last
/// record, which is then simulated again.
class Checkpoint {
 public:
  /// `identity` stands for all that decides the events. Without `resume`, an earlier checkpoint
  /// lasts until the first `append`. Throws InputError where the file belongs to another run.
  Checkpoint(std::filesystem::path path, std::string identity, bool resume);
  /// A file that holds nothing is removed.
  ~Checkpoint();
  Checkpoint(const Checkpoint&) = delete;
  Checkpoint& operator=(const Checkpoint&) = delete;

  /// Visits this run's whole chunks. A resumed run must call it before `append`.
  void replay(const std::function<void(const SimulatedChunk&)>& visit);

  void append(const SimulatedChunk& chunk);

  void remove() const;

 private:
  std::filesystem::path path_;
  std::string identity_;
  Descriptor file_;
  off_t end_ = 0;  ///< Of this run's last whole record.
};

}  // namespace unsmear
