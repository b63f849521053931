#include "unsmear/runtime/model_file.hpp"

#include "unsmear/base/input_file.hpp"
#include "unsmear/base/setting.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/spec/analysis_json.hpp"

namespace unsmear {

ModelFile ModelFile::parse(std::string_view bytes) {
  ModelFile file;
  file.tensors = TensorFile::parse(bytes);
  try {
    file.json = parse_json(file.tensors.description);
    const std::size_t written = Setting(file.json, "")["format_version"].count(1, 1ULL << 62);
    if (written > format_version) {
      throw InputError(
          "it has format version {}, which is newer than the {} that unsmear {} reads; upgrade "
          "unsmear",
          written, format_version, version());
    }
    if (!file.json.contains("spec")) {
      throw InputError("it is a training's checkpoint; finish it with train --resume");
    }
    file.analysis = analysis_from_json(file.json["spec"]);
  } catch (const Json::exception& error) {
    throw InputError("its description is damaged ({})", error.what());
  }
  return file;
}

ModelFile ModelFile::load(const std::filesystem::path& path) {
  constexpr std::uintmax_t largest_model = 1 << 30;
  const auto bytes = read_file(path, "model", largest_model);
  return in_context(context(path), [&] { return parse(bytes); });
}

ModelContent ModelFile::content() const {
  ModelContent own{analysis};
  for (const auto& [key, value] : Setting(json, "")["provenance"].entries()) {
    own.provenance[key] = value.text();
  }
  return own;
}

void ModelFile::require_task(bool fits) const {
  if (!fits) throw InputError("it was trained for `unsmear {}`", spelling(analysis.task));
}

std::string ModelFile::context(const std::filesystem::path& path) {
  return formatted("cannot use the model '{}'", path.string());
}

}  // namespace unsmear
