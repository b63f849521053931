#pragma once

#include <functional>

#include "unsmear/base/monitor.hpp"

namespace unsmear {

/// Replaces control characters, so that names from files cannot steer the terminal.
std::string printable(std::string text);

/// Shows progress and messages on standard error: a bar on a terminal, and now and then a line in a
/// log. It asks the job to stop on Ctrl-C, SIGTERM or SIGHUP; a second such signal ends it at once.
Monitor terminal_monitor(bool quiet);

/// Runs a program's body and gives its exit status: 0, 2 after an InputError, or 1 after any other
/// exception, whose message it prints.
int exit_status_of(const std::function<void()>& body);

}  // namespace unsmear
