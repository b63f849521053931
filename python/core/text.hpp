#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>

// Text crosses as bytes, since paths and the names in a file need not be UTF-8.

namespace unsmear::python {

inline nanobind::bytes to_bytes(std::string_view text) {
  return nanobind::bytes(text.data(), text.size());
}

inline std::string from_bytes(nanobind::handle object) {
  const auto bytes = nanobind::cast<nanobind::bytes>(object);
  return {bytes.c_str(), bytes.size()};
}

}  // namespace unsmear::python
