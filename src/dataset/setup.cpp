#include "unsmear/dataset/setup.hpp"

#include <algorithm>

#include "unsmear/base/setting.hpp"
#include "unsmear/config/card.hpp"
#include "unsmear/dataset/input_checks.hpp"
#include "unsmear/io/reader.hpp"

namespace unsmear {

void require_task(const Analysis& analysis, Task task, const std::filesystem::path& card) {
  if (analysis.task == task) return;
  throw InputError("'{}' has task = \"{}\"; this command needs a card with task = \"{}\"",
                   card.string(), spelling(analysis.task), spelling(task));
}

void attach_arrays(EventSources& sources, const RunOptions& run) {
  for (auto& source : sources) {
    const auto found = std::ranges::find(run.arrays, source.name, &EventSource::name);
    if (found != run.arrays.end()) source = *found;
  }
}

void use_files(Analysis& analysis, const EventSources& data, const EventSources& truth,
               const RunOptions& run) {
  auto& spec = analysis.data;
  for (auto* sources : {&spec.files, &spec.truth_files, &analysis.background.files})
    attach_arrays(*sources, run);
  if (!data.empty()) {
    spec.files = data;
    if (truth.empty() && std::ranges::any_of(spec.truth_files, [](const auto& file) {
          return !file.name.starts_with(':');
        })) {
      throw InputError(
          "the card reads its truth from other files; give those that go with '{}' after --truth",
          data[0].name);
    }
  }
  if (!truth.empty()) {
    if (spec.join.empty()) {
      throw InputError("--truth needs data.join, the columns that identify an event");
    }
    spec.truth_files = truth;
  }
  if (spec.files.empty()) {
    throw InputError("no events are named; give --data FILE, or data.files in the card");
  }
  check_files_share_unit(analysis);
}

Analysis applied_to(const EventSources& data, const Analysis& trained,
                    std::span<const std::string> overrides) {
  Analysis analysis = override_reading(trained, overrides);
  analysis.data.truth_files.clear();
  use_files(analysis, data, {}, {});
  return analysis;
}

DataSpec background_data(const DataSpec& signal, const BackgroundSpec& background) {
  return {.files = background.files,
          .unit = signal.unit,
          .weight = background.weight.empty() ? signal.weight : background.weight};
}

EventSources truth_sources(const DataSpec& data) {
  EventSources sources;
  for (const auto& source : data.truth_files) {
    if (!source.name.starts_with(':')) {
      sources.push_back(source);
      continue;
    }
    for (const auto& own : expand_sources(data.files)) {
      if (own.arrays)
        throw InputError("cannot read '{}': only ROOT files have trees; leave out '{}'", own.name,
                         source.name);
      sources.emplace_back(own.path.string() + source.name);
    }
  }
  return sources;
}

Paths input_files(Paths files, const DataSpec& data, const EventSources& more) {
  auto sources = truth_sources(data);
  sources.insert(sources.begin(), data.files.begin(), data.files.end());
  sources.insert(sources.end(), more.begin(), more.end());
  std::ranges::move(files_of(sources), std::back_inserter(files));
  return files;
}

}  // namespace unsmear
