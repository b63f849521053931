#include "unsmear/jobs/checkpoint.hpp"

#include "unsmear/base/input_file.hpp"
#include "unsmear/base/output_file.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/runtime/model_file.hpp"

namespace unsmear {

std::filesystem::path CheckpointFile::path_for(const std::filesystem::path& output) {
  return output.string() + ".checkpoint";
}

CheckpointFile::CheckpointFile(const std::filesystem::path& output, const std::string& events,
                               const std::string& settings)
    : path_(path_for(output)),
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
    if (resume) {
      monitor.note(
          std::format("there is no checkpoint '{}', so the work starts anew", path_.string()));
    }
    return std::nullopt;
  }
  if (!resume) {
    monitor.warn(std::format("starting anew; stop now and add --resume to go on from '{}' instead",
                             path_.string()));
    return std::nullopt;
  }
  const auto bytes = read_file(path_, "checkpoint", 1ULL << 34);
  return in_context(std::format("cannot resume from '{}'", path_.string()), [&] {
    auto state = TensorFile::parse(bytes);
    if (state.description != description_) {
      throw InputError(
          "it was made with other events, other settings or another release; repeat that command, "
          "or delete it");
    }
    monitor.note(std::format("resuming from '{}'", path_.string()));
    return state;
  });
}

}  // namespace unsmear
