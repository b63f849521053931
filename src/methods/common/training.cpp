#include "unsmear/common/training.hpp"

#include <algorithm>
#include <chrono>

#include "unsmear/base/input_file.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/output_file.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/dataset/fingerprints.hpp"
#include "unsmear/exec/checkpoint.hpp"
#include "unsmear/runtime/model_file.hpp"

namespace unsmear {
namespace {

TensorFile read_state(const std::filesystem::path& path) {
  return TensorFile::parse(read_file(path, "checkpoint", 1ULL << 34));
}

/// A state's amount of work is the time that all its runs have trained.
double seconds_trained(const TensorFile& state) { return state.get<double>("seconds").at(0); }

ExamineCheckpoint compare_with(const std::string& description) {
  return [description](const std::filesystem::path& path) -> std::optional<SavedWork> {
    try {
      const auto state = read_state(path);
      return SavedWork{seconds_trained(state),
                       state.description == description ? "" : "events, settings or release"};
    } catch (const InputError&) {
      return std::nullopt;
    }
  };
}

}  // namespace

void use_checkpoint(FitOptions& options, const std::filesystem::path& output, bool resume,
                    const std::string& events, const std::string& settings) {
  const auto description = json_text({{"format_version", format_version},
                                      {"checkpoint", version()},
                                      {"events", events},
                                      {"card", settings}});
  const auto place = place_checkpoint(output, resume, compare_with(description), options.monitor);
  double before = 0;
  if (place.resumes) {
    options.resume = read_state(place.path);
    before = seconds_trained(*options.resume);
    options.resume->tensors.erase("seconds");
    options.monitor.note(formatted("resuming from '{}'", place.path.string()));
  }
  options.save_checkpoint = [description, path = place.path, before,
                             started = std::chrono::steady_clock::now()](TensorFile state) {
    const std::chrono::duration<double> since = std::chrono::steady_clock::now() - started;
    state.put<double>("seconds", {before + since.count()});
    state.description = description;
    write_file(path, state.serialise());
  };
}

void remove_training_checkpoints(const std::filesystem::path& output) {
  remove_checkpoints(output, compare_with(""));
}

FitOptions fit_options(const TrainOptions& options, const Analysis& analysis,
                       const std::string& events, const Monitor& monitor) {
  FitOptions fit{.device = options.run.device, .monitor = monitor};
  use_checkpoint(fit, options.output, options.resume, events, settings_fingerprint(analysis));
  return fit;
}

std::map<std::string, std::string> training_provenance(const TrainOptions& options,
                                                       const Analysis& analysis, std::size_t events,
                                                       const std::string& leading_events) {
  return {{"unsmear_version", version()},
          {"card", options.card.name.string()},
          {"training_files", join(analysis.data.files.names())},
          {"training_events", std::to_string(events)},
          {"leading_events", leading_events},
          {"device", options.run.device}};
}

void check_kept_names(const DataSpec& data, std::vector<std::string> written) {
  written.emplace_back("flags");
  if (!data.weight.empty()) written.emplace_back("weight");
  if (const auto taken = std::ranges::find_first_of(data.keep, written); taken != data.keep.end()) {
    throw InputError("data.keep names '{}', but the output has a column of that name already",
                     *taken);
  }
}

}  // namespace unsmear
