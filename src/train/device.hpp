#pragma once

#include <memory>
#include <string>

#include "unsmear/nn/accelerator.hpp"

namespace unsmear {

/// Returns what evaluates trained networks on "cuda" or "cuda:N", and null for "cpu". Throws
/// InputError unless this build and this machine have the device.
std::unique_ptr<Accelerator> open_device(const std::string& device);

}  // namespace unsmear
