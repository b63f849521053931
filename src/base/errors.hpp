#pragma once

#include <stdexcept>
#include <string_view>
#include <utility>

#include "unsmear/base/format.hpp"

namespace unsmear {

/// Bad usage or input. The message names the cause and, where there is one, what would work.
class InputError : public std::runtime_error {
 public:
  /// Formats the message as std::format does.
  template <class... Args>
  explicit InputError(std::format_string<Args...> message, Args&&... args)
      : std::runtime_error(formatted(message, std::forward<Args>(args)...)) {}
};

/// Returns `work()`, and puts `where` before the message of any InputError.
template <class Work>
auto in_context(std::string_view where, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError("{}: {}", where, error.what());
  }
}

/// Thrown by a long job whose caller has asked it to stop. The runtime never throws it.
class Cancelled : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace unsmear
