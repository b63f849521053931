#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "unsmear/base/format.hpp"

namespace unsmear {

/// A 64-bit FNV-1a hash. It tells damaged or different data apart, and is not cryptographic.
class Fingerprint {
 public:
  template <class Range>
  Fingerprint& add(const Range& values) {
    for (const std::byte byte : std::as_bytes(std::span(values))) {
      state_ = (state_ ^ static_cast<std::uint64_t>(byte)) * 0x100000001b3;
    }
    return *this;
  }
  [[nodiscard]] std::string text() const { return formatted("{:016x}", state_); }

 private:
  std::uint64_t state_ = 0xcbf29ce484222325;
};

}  // namespace unsmear
