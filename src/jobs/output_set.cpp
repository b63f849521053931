#include "unsmear/jobs/output_set.hpp"

namespace unsmear {

OutputFile& OutputSet::add(const std::filesystem::path& path) {
  refuse_to_replace(path, inputs_);
  std::error_code told_by_the_file;
  std::filesystem::create_directories(path.parent_path(), told_by_the_file);
  return files_.emplace_back(path);
}

void OutputSet::commit() {
  for (auto& file : files_) file.commit();
}

}  // namespace unsmear
