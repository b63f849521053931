#include "unsmear/cli/terminal.hpp"

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <indicators/progress_bar.hpp>
#include <iostream>
#include <memory>

namespace unsmear {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

volatile std::sig_atomic_t interrupted = 0;

void on_signal(int signal) {
  interrupted = 1;
  std::signal(signal, SIG_DFL);
}

void print_line(const char* prefix, const std::string& text) {
  std::cerr << prefix << printable(text) << '\n';
}

class Display {
 public:
  ~Display() { clear(); }

  void show(const Progress& progress) {
    const auto now = Clock::now();
    if (progress.stage != stage_) {
      clear();
      stage_ = progress.stage;
      started_ = shown_ = now;
      first_ = progress.done;
    }
    if (Seconds(now - shown_).count() < (on_terminal_ ? 0.2 : 10) || progress.done == first_) {
      return;
    }
    shown_ = now;

    std::string text = std::to_string(progress.done);
    if (progress.total > 0) {
      const auto left = static_cast<std::int64_t>(
          Seconds(now - started_).count() * static_cast<double>(progress.total - progress.done) /
          static_cast<double>(progress.done - first_));
      text += formatted("/{}, {}:{:02} left", progress.total, left / 60, left % 60);
    }
    if (!progress.detail.empty()) text += ", " + progress.detail;
    if (!on_terminal_) {
      print_line("", stage_ + ": " + text);
      return;
    }
    namespace option = indicators::option;
    indicators::ProgressBar bar(option::BarWidth{12}, option::PrefixText{stage_ + " "},
                                option::PostfixText{text}, option::Stream{std::cerr});
    // A full bar would end the line.
    bar.set_progress(
        progress.total > 0 ? std::min<std::size_t>(99, 100 * progress.done / progress.total) : 0);
    drawn_ = true;
  }

  void say(const char* prefix, const std::string& text) {
    clear();
    print_line(prefix, text);
  }

 private:
  void clear() {
    if (std::exchange(drawn_, false)) std::cerr << "\r\033[K";
  }

  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  bool drawn_ = false;
  std::string stage_;
  std::int64_t first_ = 0;
  Clock::time_point started_, shown_;
};

}  // namespace

std::string printable(std::string text) {
  for (char& c : text) {
    if (c != '\n' && std::iscntrl(static_cast<unsigned char>(c)) != 0) c = '?';
  }
  return text;
}

Monitor terminal_monitor(bool quiet) {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, on_signal);
  // Under nohup it stays ignored.
  if (std::signal(SIGHUP, on_signal) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);
  // A file size limit then fails a write, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);

  const auto display = std::make_shared<Display>();
  Monitor monitor;
  monitor.warn = [=](const std::string& text) { display->say("warning: ", text); };
  monitor.cancelled = [] { return interrupted != 0; };
  if (quiet) return monitor;
  monitor.progress = [=](const Progress& progress) { display->show(progress); };
  monitor.note = [=](const std::string& text) { display->say("", text); };
  monitor.wrote = [=](const std::string&, const std::string& text) { display->say("", text); };
  return monitor;
}

int exit_status_of(const std::function<void()>& body) {
  try {
    body();
    if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
    return 0;
  } catch (const InputError& error) {
    print_line("error: ", error.what());
    return 2;
  } catch (const Cancelled& error) {
    print_line("", error.what());
  } catch (const std::bad_alloc&) {
    print_line("error: ", "out of memory");
  } catch (const std::exception& error) {
    print_line("error: ", error.what());
  }
  return 1;
}

}  // namespace unsmear
