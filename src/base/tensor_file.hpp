#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "unsmear/base/errors.hpp"

namespace unsmear {

/// The content of a safetensors file: named arrays, and one JSON string that describes them.
struct TensorFile {
  struct Tensor {
    std::vector<std::size_t> shape;
    std::variant<std::vector<float>, std::vector<double>, std::vector<std::int64_t>> values;
  };

  std::string description;
  std::map<std::string, Tensor> tensors;

  /// Adds a tensor. Without a shape it has one dimension.
  template <class T>
  void put(const std::string& name, std::vector<T> values, std::vector<std::size_t> shape = {}) {
    if (shape.empty()) shape = {values.size()};
    tensors[name] = {std::move(shape), std::move(values)};
  }

  template <class T>
  [[nodiscard]] const std::vector<T>& get(const std::string& name) const {
    const auto found = tensors.find(name);
    if (found == tensors.end() || !std::holds_alternative<std::vector<T>>(found->second.values)) {
      throw InputError("its tensor '{}' is missing or has the wrong type", name);
    }
    return std::get<std::vector<T>>(found->second.values);
  }

  /// Adds the tensors of another file, with a prefix to their names, and replaces any that have it.
  void put_all(const std::string& prefix, const TensorFile& other);
  /// Returns the tensors whose names have the prefix, without that.
  [[nodiscard]] TensorFile under(const std::string& prefix) const;

  [[nodiscard]] std::string serialise() const;

  /// Throws an InputError that says what is wrong with "it".
  static TensorFile parse(std::string_view bytes);
};

}  // namespace unsmear
