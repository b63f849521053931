#pragma once

#include <string>
#include <vector>

#include "unsmear/base/monitor.hpp"

// Monitors that pass all on to another.

namespace unsmear {

/// Also adds the warnings to `warnings`.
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
  return monitor;
}

}  // namespace unsmear
