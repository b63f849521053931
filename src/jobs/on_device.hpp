#pragma once

#include <string>
#include <utility>

#include "unsmear/jobs/jobs.hpp"
#include "unsmear/learn/device.hpp"

namespace unsmear {

/// The model with its networks on the run's device.
template <class AnyModel>
AnyModel on_device(AnyModel model, const RunOptions& run) {
  const auto accelerator = open_device(run.device);
  return accelerator ? model.on(*accelerator) : std::move(model);
}

/// For a result's provenance and its work's identity. Devices round differently, so all pieces of
/// one result come from one kind.
inline std::pair<std::string, std::string> device_entry(const RunOptions& run) {
  return {"device", run.device.substr(0, run.device.find(':'))};
}

}  // namespace unsmear
