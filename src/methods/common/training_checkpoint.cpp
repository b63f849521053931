#include "unsmear/common/training_checkpoint.hpp"

#include <chrono>

#include "unsmear/base/input_file.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/output_file.hpp"
#include "unsmear/base/version.hpp"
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
  if (place.resumes) {
    options.resume = read_state(place.path);
    options.monitor.note(formatted("resuming from '{}'", place.path.string()));
  }
  options.save_checkpoint = [description, path = place.path,
                             before = options.resume ? seconds_trained(*options.resume) : 0,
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

}  // namespace unsmear
