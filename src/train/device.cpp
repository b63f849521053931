#include "unsmear/train/device.hpp"

#include <regex>

#include "unsmear/base/errors.hpp"
#include "unsmear/gpu/gpu.hpp"

namespace unsmear {

std::unique_ptr<Accelerator> open_device(const std::string& device) {
  if (device == "cpu") return nullptr;
  std::smatch parts;
  if (!std::regex_match(device, parts, std::regex("cuda(?::(0|[1-9][0-9]?))?"))) {
    throw InputError("the device '{}' is unknown; choose cpu, cuda or cuda:N", device);
  }
  try {
    return gpu::open(parts[1].matched ? std::stoi(parts[1]) : 0);
  } catch (const std::runtime_error& cause) {
    throw InputError("the device '{}' is absent: {}; use --device cpu", device, cause.what());
  }
}

}  // namespace unsmear
