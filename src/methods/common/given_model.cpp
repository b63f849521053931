#include "unsmear/common/given_model.hpp"

#include <array>
#include <fstream>

#include "unsmear/base/fingerprint.hpp"
#include "unsmear/base/input_file.hpp"
#include "unsmear/base/setting.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/io/provenance.hpp"

namespace unsmear {

/// A safetensors file starts with the 64-bit length of its JSON header.
bool is_model(const std::string& source) {
  std::array<char, 9> start{};
  return std::filesystem::is_regular_file(source) &&
         std::ifstream(source, std::ios::binary).read(start.data(), start.size()) &&
         std::string_view(&start[4], 5) == std::string_view("\0\0\0\0{", 5);
}

GivenModel::GivenModel(std::filesystem::path path)
    : path_(std::move(path)),
      bytes_(read_file(path_, "model", 1 << 30)),
      file_(in_context(ModelFile::context(path_), [&] { return ModelFile::parse(bytes_); })) {}

std::string GivenModel::fingerprint() const { return Fingerprint().add(bytes_).text(); }

void GivenModel::require(Task task) const {
  if (analysis().task == task) return;
  throw InputError(
      "'{}' was trained for `unsmear {}`; this command needs a model of a card with task = \"{}\"",
      path_.string(), spelling(analysis().task), spelling(task));
}

std::map<std::string, std::string> GivenModel::output_provenance(
    Task command, const std::map<std::string, std::string>& own) const {
  return {{"unsmear_version", version()},
          {"command", spelling(command)},
          {"model", path_.string()},
          {"model_training_files", provenance_of(own, "training_files")}};
}

}  // namespace unsmear
