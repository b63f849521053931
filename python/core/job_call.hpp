#pragma once

#include <nanobind/nanobind.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "unsmear/base/monitor.hpp"
#include "unsmear/io/memory.hpp"

namespace unsmear::python {

namespace nb = nanobind;

/// One run of a job: what it finds in memory, and what it tells. The job never calls Python. One
/// thread runs it without the GIL, while another asks for its news and may cancel it.
class JobCall {
 public:
  /// `columns` holds tuples (name, array, offsets or None), and `skipped` (name, what it holds).
  void add_events(const nb::bytes& name, const nb::list& columns, const nb::list& skipped);
  [[nodiscard]] const EventSources& events() const { return events_; }
  /// Has the job write its events to `output()`, for `take_output`.
  void keep_output() { output_ = std::make_shared<OutputArrays>(); }
  [[nodiscard]] const std::shared_ptr<OutputArrays>& output() const { return output_; }

  /// Releases the GIL. Only one job may run at a time.
  nb::bytes run(const std::function<std::string(const Monitor&)>& job);

  void cancel() { is_cancelled_ = true; }
  /// (stage, done, total, detail), or None before the first.
  nb::object progress();
  /// Each `Message` since the last call, as a tuple.
  nb::list take_messages();
  /// Returns the output as `python_arrays` gives it, or None.
  nb::object take_output();

 private:
  struct Message {
    std::string text;
    bool is_warning = false;
    std::string output;  ///< The path of the output that it tells of, or empty.
  };

  Monitor monitor();

  EventSources events_;
  std::vector<nb::object> owners_;  ///< They own the numbers in `events_`.
  std::shared_ptr<OutputArrays> output_;

  std::atomic<bool> is_cancelled_ = false;
  std::mutex mutex_;  ///< Guards the two below.
  std::optional<Progress> progress_;
  std::vector<Message> messages_;
};

}  // namespace unsmear::python
