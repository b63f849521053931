#include "unsmear/jobs/setup.hpp"

#include <algorithm>
#include <fstream>

#include "unsmear/base/fingerprint.hpp"
#include "unsmear/base/output_file.hpp"
#include "unsmear/jobs/event_source.hpp"
#include "unsmear/jobs/input_checks.hpp"
#include "unsmear/learn/fit.hpp"
#include "unsmear/spec/settings.hpp"

namespace unsmear {

void prepare(const RunOptions& run) {
  check_device(run.device);
  use_threads(run.threads);
}

/// A safetensors file starts with the 64-bit length of its JSON header.
bool is_model(const std::string& source) {
  std::array<char, 9> start{};
  return std::filesystem::is_regular_file(source) &&
         std::ifstream(source, std::ios::binary).read(start.data(), start.size()) &&
         std::string_view(&start[4], 5) == std::string_view("\0\0\0\0{", 5);
}

void require_task(const Analysis& analysis, Task task, const std::filesystem::path& model) {
  if (analysis.task == task) return;
  throw InputError(
      "'{}' was trained for `unsmear {}`; this command needs a card with task = \"{}\"",
      model.string(), spelling(analysis.task), spelling(task));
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

void check_outputs(std::span<const std::filesystem::path> outputs,
                   const std::filesystem::path& recipe, const DataSpec& data,
                   std::span<const std::string> other_sources,
                   const std::filesystem::path& plugin) {
  auto inputs = files_of(data.files);
  if (!other_sources.empty())
    std::ranges::copy(files_of(other_sources), std::back_inserter(inputs));
  if (!plugin.empty()) inputs.push_back(plugin);
  if (!data.truth_files.empty()) {
    std::ranges::copy(files_of(truth_sources(data)), std::back_inserter(inputs));
  }
  inputs.push_back(recipe);
  std::vector<std::filesystem::path> seen;
  for (const auto& output : outputs) {
    if (output.empty()) continue;
    refuse_to_replace(output, inputs);
    const OutputFile trial(output);
    seen.push_back(std::filesystem::weakly_canonical(std::filesystem::absolute(output)));
    if (std::ranges::count(seen, seen.back()) > 1) {
      throw InputError("two outputs are named '{}'", output.string());
    }
  }
}

std::string provenance_of(const std::map<std::string, std::string>& provenance,
                          const std::string& key) {
  const auto found = provenance.find(key);
  return found != provenance.end() ? found->second : "";
}

std::string leading_events_fingerprint(const PairedSample& events) {
  constexpr std::size_t leading = 10;
  return Fingerprint()
      .add(std::span(events.truth_rows)
               .first(std::min(leading, events.events()) * events.truth_side.width()))
      .text();
}

}  // namespace unsmear
