#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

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
  /// Takes the path of a finished output, and a note that tells of it.
  std::function<void(const std::string&, const std::string&)> wrote = [](auto&, auto&) {};
  /// Takes what bears on whether the result can be trusted.
  std::function<void(const std::string&)> warn = [](const std::string&) {};
  std::function<bool()> cancelled = [] { return false; };

  void stop_if_cancelled() const {
    if (cancelled()) throw Cancelled("interrupted; nothing was written");
  }
};

/// Returns a monitor that also adds the warnings to `warnings`.
inline Monitor keeping_warnings(const Monitor& monitor, std::vector<std::string>& warnings) {
  Monitor keeping = monitor;
  keeping.warn = [&warnings, warn = monitor.warn](const std::string& text) {
    warnings.push_back(text);
    warn(text);
  };
  return keeping;
}

/// Puts `name` before the notes and warnings, as `in_context` does before errors.
inline Monitor speaking_of(const std::string& name, Monitor monitor) {
  for (auto* say : {&monitor.note, &monitor.warn}) {
    *say = [name, own = *say](const std::string& text) { own(name + ": " + text); };
  }
  return monitor;
}

inline Monitor without_notes(Monitor monitor) {
  monitor.note = Monitor().note;
  monitor.wrote = Monitor().wrote;
  return monitor;
}

}  // namespace unsmear
