#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "unsmear/base/errors.hpp"

namespace unsmear {

struct Progress {
  std::string stage;  ///< Such as "training".
  std::int64_t done = 0;
  std::int64_t total = 0;  ///< 0 where it is not known.
  std::string detail;      ///< Such as the current loss.
};

/// How a long job talks to its caller. It calls these on the thread that started it.
struct Monitor {
  std::function<void(const Progress&)> progress = [](const Progress&) {};
  std::function<void(const std::string&)> note = [](const std::string&) {};
  /// Something that bears on whether the result can be trusted.
  std::function<void(const std::string&)> warn = [](const std::string&) {};
  std::function<bool()> cancelled = [] { return false; };

  void stop_if_cancelled() const {
    if (cancelled()) throw Cancelled("interrupted; nothing was written");
  }
};

}  // namespace unsmear
