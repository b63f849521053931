#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "unsmear/base/errors.hpp"
#include "unsmear/runtime/model_file.hpp"

namespace unsmear {

/// Returns whether a source is a model's file, and not one of events or a card.
bool is_model(const std::string& source);

/// The model file that a command is given, read once.
class GivenModel {
 public:
  /// Throws as `ModelFile::load` does.
  explicit GivenModel(std::filesystem::path path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const std::string& bytes() const { return bytes_; }
  [[nodiscard]] const Analysis& analysis() const { return file_.analysis; }
  [[nodiscard]] std::string fingerprint() const;

  /// Throws InputError for a model of another task, and names the command that takes it.
  void require(Task task) const;

  /// Returns it as a `Model`, a `Tagger` or a `MeasurementModel`.
  template <class Kind>
  [[nodiscard]] Kind as() const {
    return in_context(ModelFile::context(path_), [&] { return Kind::restore(file_); });
  }

  /// Returns the provenance that all outputs of a model share. `own` is that of the model.
  [[nodiscard]] std::map<std::string, std::string> output_provenance(
      Task command, const std::map<std::string, std::string>& own) const;

 private:
  std::filesystem::path path_;
  std::string bytes_;
  ModelFile file_;
};

}  // namespace unsmear
