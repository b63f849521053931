#pragma once

#include <memory>
#include <span>
#include <vector>

#include "unsmear/base/json_fwd.hpp"
#include "unsmear/nn/accelerator.hpp"
#include "unsmear/nn/parameter_blocks.hpp"

namespace unsmear {

class Setting;
struct TensorFile;

/// A network that stands before a flow, and replaces some of its conditions by a learned
/// description. It is immutable, and safe to call from many threads. A kind of encoder implements
/// this, is listed in `restore`, and has its tensor operations in encoder_torch.cpp.
class Encoder {
 public:
  using Pointer = std::shared_ptr<const Encoder>;

  virtual ~Encoder() = default;

  [[nodiscard]] virtual std::size_t inputs() const = 0;
  [[nodiscard]] virtual std::size_t outputs() const = 0;

  /// Returns blocks whose offsets count from the encoder's first parameter.
  [[nodiscard]] virtual ParameterBlocks blocks() const = 0;
  [[nodiscard]] virtual const std::vector<float>& parameters() const = 0;
  /// Returns the same encoder with other parameters.
  [[nodiscard]] virtual Pointer with(std::vector<float> parameters) const = 0;
  [[nodiscard]] virtual Pointer on(const Accelerator& accelerator) const = 0;

  /// Returns a row of outputs for each row of inputs.
  [[nodiscard]] virtual std::vector<float> encode(std::span<const float> rows) const = 0;

  virtual Json store(const std::string& name, TensorFile& file) const = 0;
  /// Throws InputError unless the stored encoder is sound, and takes this many `objects` with this
  /// many `features` each.
  static Pointer restore(const Setting& json, const std::string& name, const TensorFile& file,
                         std::size_t objects, std::size_t features);
};

/// A model's encoders. Its conditions end with the inputs of each in turn, and in a training their
/// parameters follow the flow's in the same order.
using Encoders = std::vector<Encoder::Pointer>;

/// Returns how many of `width` conditions no encoder takes.
std::size_t plain_width(const Encoders& encoders, std::size_t width);
std::size_t encoded_width(const Encoders& encoders, std::size_t width);

/// Replaces the encoders' inputs by their outputs, in rows of `width` conditions.
std::vector<float> encode_conditions(const Encoders& encoders, std::vector<float> conditions,
                                     std::size_t width);

/// Returns the encoders with the parameters that a training has found, and cuts those off, which
/// leaves the flow's.
Encoders take_parameters(Encoders encoders, std::vector<float>& parameters);

}  // namespace unsmear
