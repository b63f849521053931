#include "unsmear/runtime/set_encoder.hpp"

#include <algorithm>

namespace unsmear {

std::vector<float> encode_sets(std::span<const SetEncoder> encoders, std::vector<float> conditions,
                               std::size_t width) {
  if (encoders.empty()) return conditions;
  std::size_t from = width, new_width = width;
  for (const auto& encoder : encoders) {
    from -= encoder.inputs();
    new_width = new_width - encoder.inputs() + encoder.outputs();
  }
  const std::size_t events = conditions.size() / width;
  std::vector<float> result(events * new_width);
  for (std::size_t e = 0; e < events; ++e) {
    std::copy_n(&conditions[e * width], from, &result[e * new_width]);
  }

  std::size_t to = from;
  for (const auto& encoder : encoders) {
    const std::size_t in = encoder.inputs() / encoder.members, out = encoder.outputs();
    std::vector<float> present;
    std::vector<std::size_t> owners;
    for (std::size_t i = 0; i < events * encoder.members; ++i) {
      const std::size_t e = i / encoder.members;
      const std::span member(&conditions[e * width + from + i % encoder.members * in], in);
      if (std::ranges::all_of(member, [](float value) { return value == 0; })) continue;
      present.insert(present.end(), member.begin(), member.end());
      owners.push_back(e);
    }
    const auto terms = encoder.network.evaluate(present);
    for (std::size_t i = 0; i < terms.size(); ++i) {
      result[owners[i / out] * new_width + to + i % out] += terms[i];
    }
    from += encoder.inputs();
    to += out;
  }
  return result;
}

}  // namespace unsmear
