#include "unsmear/jobs/checkpoint.hpp"

#include "unsmear/base/input_file.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/jobs/outputs.hpp"
#include "unsmear/runtime/model_file.hpp"

namespace unsmear {

void tell_of_missing_checkpoint(const std::filesystem::path& path, const Monitor& monitor) {
  monitor.note(formatted("there is no checkpoint '{}', so the work starts anew", path.string()));
}

void warn_of_unused_checkpoint(const std::filesystem::path& path, const Monitor& monitor) {
  monitor.warn(formatted("starting anew; stop now and add --resume to go on from '{}' instead",
                         path.string()));
}

void refuse_to_resume(const std::filesystem::path& path, const std::string& differing) {
  throw InputError(
      "cannot resume from '{}': this run differs from that one in {}; repeat the first command, or "
      "leave out --resume",
      path.string(), differing);
}

CheckpointFile::CheckpointFile(const std::filesystem::path& output, const std::string& events,
                               const std::string& settings)
    : path_(checkpoint_of(output)),
      description_(json_text({{"format_version", format_version},
                              {"checkpoint", version()},
                              {"events", events},
                              {"card", settings}})) {}

void CheckpointFile::save(TensorFile state) const {
  state.description = description_;
  write_file(path_, state.serialise());
}

std::optional<TensorFile> CheckpointFile::load(bool resume, const Monitor& monitor) const {
  if (!std::filesystem::exists(path_)) {
    if (resume) tell_of_missing_checkpoint(path_, monitor);
    return std::nullopt;
  }
  if (!resume) {
    warn_of_unused_checkpoint(path_, monitor);
    return std::nullopt;
  }
  const auto bytes = read_file(path_, "checkpoint", 1ULL << 34);
  auto state = in_context(formatted("cannot resume from '{}'", path_.string()),
                          [&] { return TensorFile::parse(bytes); });
  if (state.description != description_) refuse_to_resume(path_, "events, settings or release");
  monitor.note(formatted("resuming from '{}'", path_.string()));
  return state;
}

}  // namespace unsmear
