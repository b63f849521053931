#include "job_call.hpp"

#include <utility>

#include "arrays.hpp"
#include "text.hpp"

namespace unsmear::python {

void JobCall::add_events(const nb::bytes& name, const nb::list& columns, const nb::list& skipped) {
  std::vector<ArrayColumn> arrays;
  std::vector<SkippedColumn> others;
  for (const nb::handle column : columns) {
    const nb::object array = column[1], offsets = column[2];
    owners_.insert(owners_.end(), {array, offsets});
    arrays.push_back(array_column(from_bytes(column[0]), array, offsets));
  }
  for (const nb::handle column : skipped) {
    others.push_back({from_bytes(column[0]), from_bytes(column[1])});
  }
  events_.emplace_back(
      from_bytes(name),
      std::make_shared<EventArrays>(from_bytes(name), std::move(arrays), std::move(others)));
}

Monitor JobCall::monitor() {
  const auto tell = [this](Message message) {
    const std::scoped_lock lock(mutex_);
    messages_.push_back(std::move(message));
  };
  return {
      .progress =
          [this](const Progress& progress) {
            const std::scoped_lock lock(mutex_);
            progress_ = progress;
          },
      .note = [=](const std::string& text) { tell({text}); },
      .wrote = [=](const std::string& path, const std::string& text) { tell({text, false, path}); },
      .warn = [=](const std::string& text) { tell({text, true}); },
      .cancelled = [this] { return is_cancelled_.load(); }};
}

nb::bytes JobCall::run(const std::function<std::string(const Monitor&)>& job) {
  std::string text;
  {
    const nb::gil_scoped_release release;
    const Monitor own = monitor();
    own.stop_if_cancelled();
    text = job(own);
  }
  return to_bytes(text);
}

nb::object JobCall::progress() {
  std::unique_lock lock(mutex_);
  const auto latest = progress_;
  lock.unlock();
  if (!latest) return nb::none();
  return nb::make_tuple(to_bytes(latest->stage), latest->done, latest->total,
                        to_bytes(latest->detail));
}

nb::list JobCall::take_messages() {
  std::unique_lock lock(mutex_);
  const auto messages = std::exchange(messages_, {});
  lock.unlock();
  nb::list list;
  for (const auto& [text, is_warning, output] : messages)
    list.append(nb::make_tuple(to_bytes(text), is_warning, to_bytes(output)));
  return list;
}

nb::object JobCall::take_output() {
  const auto output = std::exchange(output_, nullptr);
  if (!output) return nb::none();
  return python_arrays(std::move(*output));
}

}  // namespace unsmear::python
