#include "unsmear/jobs/setup.hpp"

#include <algorithm>

#include "unsmear/card/card.hpp"
#include "unsmear/io/reader.hpp"
#include "unsmear/jobs/input_checks.hpp"
#include "unsmear/learn/device.hpp"
#include "unsmear/learn/fit.hpp"
#include "unsmear/spec/settings.hpp"

namespace unsmear {

void prepare(const RunOptions& run) {
  open_device(run.device);
  use_threads(run.threads);
}

void require_task(const Analysis& analysis, Task task, const std::filesystem::path& card) {
  if (analysis.task == task) return;
  throw InputError("'{}' has task = \"{}\"; this command needs a card with task = \"{}\"",
                   card.string(), spelling(analysis.task), spelling(task));
}

void use_files(Analysis& analysis, const std::vector<std::string>& data,
               const std::vector<std::string>& truth) {
  auto& spec = analysis.data;
  if (!data.empty()) {
    spec.files = data;
    if (truth.empty() && std::ranges::any_of(spec.truth_files, [](const auto& file) {
          return !file.starts_with(':');
        })) {
      throw InputError(
          "the card reads its truth from other files; give those that go with '{}' after --truth",
          data[0]);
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

Analysis applied_to(const std::vector<std::string>& data, const Analysis& trained,
                    std::span<const std::string> overrides) {
  Analysis analysis = override_reading(trained, overrides);
  analysis.data.truth_files.clear();
  use_files(analysis, data, {});
  return analysis;
}

DataSpec background_data(const DataSpec& signal, const BackgroundSpec& background) {
  return {.files = background.files,
          .unit = signal.unit,
          .weight = background.weight.empty() ? signal.weight : background.weight};
}

std::vector<std::string> truth_sources(const DataSpec& data) {
  std::vector<std::string> sources;
  for (const auto& source : data.truth_files) {
    if (!source.starts_with(':')) {
      sources.push_back(source);
      continue;
    }
    for (const auto& file : files_of(data.files)) sources.push_back(file.string() + source);
  }
  return sources;
}

Paths input_files(Paths files, const DataSpec& data, std::span<const std::string> more) {
  auto sources = truth_sources(data);
  sources.insert(sources.begin(), data.files.begin(), data.files.end());
  sources.insert(sources.end(), more.begin(), more.end());
  // One at a time, as two samples may name one file.
  for (const auto& source : sources) {
    std::ranges::move(files_of({&source, 1}), std::back_inserter(files));
  }
  return files;
}

}  // namespace unsmear
