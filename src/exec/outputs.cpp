#include "unsmear/exec/outputs.hpp"

#include <algorithm>

#include "unsmear/io/reader.hpp"

namespace unsmear {

namespace fs = std::filesystem;

namespace {

void claim(const fs::path& output, const Paths& inputs, Paths& taken) {
  refuse_to_replace(output, inputs);
  std::error_code told_by_the_file;
  if (fs::exists(output, told_by_the_file)) {
    for (const auto& input : inputs) refuse_to_replace(output, files_behind(input));
  }
  auto whole = fs::weakly_canonical(fs::absolute(output), told_by_the_file);
  if (told_by_the_file) return;
  if (std::ranges::count(taken, whole) > 0) {
    throw InputError("two outputs are named '{}'", output.string());
  }
  taken.push_back(std::move(whole));
}

}  // namespace

fs::path checkpoint_of(const fs::path& output) {
  return (output.has_filename() ? output : output.parent_path()).string() + ".checkpoint";
}

void check_outputs(const Paths& outputs, const Paths& inputs) {
  Paths taken;
  for (const auto& output : outputs) {
    if (output.empty()) continue;
    claim(output, inputs, taken);
    const OutputFile probe(output);
  }
}

void check_shared_outputs(const Sharing& sharing, const OutputTarget& output, const Paths& inputs,
                          const fs::path& json) {
  if (sharing.writes()) check_outputs({output.path, json, checkpoint_of(output.path)}, inputs);
}

void check_folder(const char* option, const fs::path& path) {
  if (!path.empty() && fs::exists(path) && !fs::is_directory(path)) {
    throw InputError("{} needs a folder, but '{}' is a file", option, path.string());
  }
}

OutputFile& OutputSet::add(const fs::path& path) {
  claim(path, inputs_, taken_);
  std::error_code told_by_the_file;
  fs::create_directories(path.parent_path(), told_by_the_file);
  return files_.emplace_back(path);
}

void OutputSet::commit() {
  for (auto& file : files_) file.commit();
}

}  // namespace unsmear
