#pragma once

#include <algorithm>

#include "unsmear/nn/encoders/encoder.hpp"
#include "unsmear/nn/stored_networks.hpp"

namespace unsmear {

/// Describes a set by Σ network(object), which does not depend on the objects' order (Zaheer et al.
/// 2017, Deep Sets). An object whose inputs are all zero is absent.
class SetEncoder final : public Encoder {
 public:
  /// A set has room for this many `objects`.
  SetEncoder(std::size_t objects, Mlp network) : objects_(objects), network_(std::move(network)) {}

  [[nodiscard]] const MlpLayout& layout() const { return network_.layout(); }

  [[nodiscard]] std::size_t inputs() const override { return objects_ * layout().front().inputs; }
  [[nodiscard]] std::size_t outputs() const override { return layout().back().outputs; }
  [[nodiscard]] ParameterBlocks blocks() const override { return blocks_of(layout()); }
  [[nodiscard]] const std::vector<float>& parameters() const override {
    return network_.parameters();
  }
  [[nodiscard]] Pointer with(std::vector<float> parameters) const override {
    return std::make_shared<SetEncoder>(objects_, Mlp(layout(), std::move(parameters)));
  }
  [[nodiscard]] Pointer on(const Accelerator& accelerator) const override {
    return std::make_shared<SetEncoder>(objects_, network_.on(accelerator));
  }
  Json store(const std::string& name, TensorFile& file) const override {
    return store_mlp(network_, name, file);
  }

  [[nodiscard]] std::vector<float> encode(std::span<const float> rows) const override {
    const std::size_t in = layout().front().inputs, out = outputs();
    std::vector<float> present, sums(rows.size() / inputs() * out);
    std::vector<std::size_t> owners;
    for (std::size_t i = 0; i < rows.size() / in; ++i) {
      const auto object = rows.subspan(i * in, in);
      if (std::ranges::all_of(object, [](float value) { return value == 0; })) continue;
      present.insert(present.end(), object.begin(), object.end());
      owners.push_back(i / objects_);
    }
    const auto terms = network_.evaluate(present);
    for (std::size_t i = 0; i < terms.size(); ++i)
      sums[owners[i / out] * out + i % out] += terms[i];
    return sums;
  }

 private:
  std::size_t objects_;
  Mlp network_;
};

}  // namespace unsmear
