#pragma once

#include <string>
#include <utility>

#include "unsmear/common/options.hpp"
#include "unsmear/train/device.hpp"
#include "unsmear/train/fit.hpp"

namespace unsmear {

/// Checks the device and sets the threads.
inline void prepare(const RunOptions& run) {
  open_device(run.device);
  use_threads(run.threads);
}

/// Returns the model with its networks on the run's device.
template <class AnyModel>
AnyModel on_device(AnyModel model, const RunOptions& run) {
  const auto accelerator = open_device(run.device);
  return accelerator ? model.on(*accelerator) : std::move(model);
}

/// Returns the kind of device, for a result's provenance and its work's identity. Devices round
/// differently, so all work units of one result come from one kind.
inline std::pair<std::string, std::string> device_entry(const RunOptions& run) {
  return {"device", run.device.substr(0, run.device.find(':'))};
}

}  // namespace unsmear
