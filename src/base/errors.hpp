#pragma once

#include <stdexcept>
#include <string_view>
#include <utility>

#include "unsmear/base/format.hpp"

namespace unsmear {

/// Bad usage or input. The message names the cause and, where there is one, what would work.
class InputError : public std::runtime_error {
 public:
  template <class... Args>
  explicit InputError(std::format_string<Args...> message, Args&&... args)
      : std::runtime_error(formatted(message, std::forward<Args>(args)...)) {}
};

/// Calls `work`, and puts `where` before the message of any InputError.
template <class Work>
auto in_context(std::string_view where, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError("{}: {}", where, error.what());
  }
}

/// The caller asked a running job to stop.
class Cancelled : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace unsmear
