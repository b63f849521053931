#include "unsmear/nn/encoders/encoder.hpp"

#include <algorithm>
#include <ranges>

#include "unsmear/nn/encoders/set_encoder.hpp"
#include "unsmear/nn/stored_networks.hpp"

namespace unsmear {

Encoder::Pointer Encoder::restore(const Setting& json, const std::string& name,
                                  const TensorFile& file, std::size_t objects,
                                  std::size_t features) {
  // A set encoder is stored as its perceptron.
  auto network = restore_mlp(json, name, file);
  require_sound(network.layout().front().inputs == features, name);
  return std::make_shared<SetEncoder>(objects, std::move(network));
}

std::size_t plain_width(const Encoders& encoders, std::size_t width) {
  for (const auto& encoder : encoders) width -= encoder->inputs();
  return width;
}

std::size_t encoded_width(const Encoders& encoders, std::size_t width) {
  for (const auto& encoder : encoders) width += encoder->outputs();
  return plain_width(encoders, width);
}

std::vector<float> encode_conditions(const Encoders& encoders, std::vector<float> conditions,
                                     std::size_t width) {
  if (encoders.empty()) return conditions;
  const std::size_t events = conditions.size() / width, new_width = encoded_width(encoders, width);
  const auto copy_columns = [&](const float* from, std::size_t from_width, std::size_t count,
                                float* to, std::size_t to_width) {
    for (std::size_t e = 0; e < events; ++e)
      std::copy_n(from + e * from_width, count, to + e * to_width);
  };
  std::vector<float> result(events * new_width);
  std::size_t from = plain_width(encoders, width), to = from;
  copy_columns(conditions.data(), width, from, result.data(), new_width);
  for (const auto& encoder : encoders) {
    const std::size_t in = encoder->inputs(), out = encoder->outputs();
    std::vector<float> inputs(events * in);
    copy_columns(conditions.data() + from, width, in, inputs.data(), in);
    copy_columns(encoder->encode(inputs).data(), out, out, result.data() + to, new_width);
    from += in;
    to += out;
  }
  return result;
}

Encoders take_parameters(Encoders encoders, std::vector<float>& parameters) {
  for (auto& encoder : std::views::reverse(encoders)) {
    const auto first = parameters.end() - std::ssize(encoder->parameters());
    encoder = encoder->with({first, parameters.end()});
    parameters.erase(first, parameters.end());
  }
  return encoders;
}

}  // namespace unsmear
