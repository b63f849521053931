#pragma once

#include <unistd.h>

#include <string>
#include <utility>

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

}  // namespace unsmear
