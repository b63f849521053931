#pragma once

#include <memory>
#include <string>

#include "unsmear/runtime/accelerator.hpp"

namespace unsmear {

/// What evaluates trained networks on "cuda" or "cuda:N", and null for "cpu". Throws InputError
/// unless this build and this machine have the device.
std::unique_ptr<Accelerator> open_device(const std::string& device);

}  // namespace unsmear
