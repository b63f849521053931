#pragma once

#include <functional>
#include <string>
#include <vector>

#include "unsmear/learn/fit.hpp"

namespace unsmear {

/// The results of a job's long steps, which come in the same order in every run. They are saved as
/// a trainer's checkpoint is, so that a resumed run need not make them again.
class Stages {
 public:
  /// Takes `resume` and `save_checkpoint`.
  explicit Stages(const FitOptions& options);

  /// The next step's result: the saved one, or else what `make` returns, which is then saved.
  std::string next(const std::function<std::string()>& make);

  [[nodiscard]] bool has_saved() const { return save_ && !results_.empty(); }

 private:
  std::function<void(const TensorFile&)> save_;
  std::vector<std::string> results_;
  std::size_t done_ = 0;
};

}  // namespace unsmear
