#include <algorithm>
#include <cmath>

#include "unsmear/reconstruction/reconstruction.hpp"
#include "unsmear/runtime/model_parts.hpp"

namespace unsmear {
namespace {

/// Returns for each stream its conditions and then `noise` normal numbers.
std::vector<float> padded(std::span<const float> conditions, std::size_t repeats,
                          std::span<Random> streams, std::size_t noise) {
  const std::size_t given = conditions.size() / (streams.size() / repeats), width = given + noise;
  std::vector<float> normals(streams.size() * noise), rows(streams.size() * width);
  if (noise > 0) draw_normal(streams, normals);
  for (std::size_t i = 0; i < streams.size(); ++i) {
    std::copy_n(normals.data() + i * noise, noise,
                std::copy_n(&conditions[i / repeats * given], given, &rows[i * width]));
  }
  return rows;
}

}  // namespace

std::span<const Flow> flows_of(const Sampler& sampler) {
  if (const auto* flows = std::get_if<FlowEnsemble>(&sampler)) return *flows;
  const auto* flow = std::get_if<Flow>(&sampler);
  return {flow, flow != nullptr ? 1U : 0U};
}

std::size_t conditions_of(const Sampler& sampler) {
  if (const auto* inn = std::get_if<Inn>(&sampler)) return inn->coordinates.targets.size();
  if (const auto* generator = std::get_if<Generator>(&sampler)) return generator->conditions();
  return flows_of(sampler).front().layout().conditions;
}

const Reconstruction* reconstruction_of(const Sampler& sampler) {
  const auto* own = std::get_if<SharedReconstruction>(&sampler);
  return own != nullptr ? own->get() : nullptr;
}

std::size_t count_parameters(const Sampler& sampler) {
  if (const auto* own = reconstruction_of(sampler)) return own->count_parameters();
  if (const auto* inn = std::get_if<Inn>(&sampler)) return inn->flow.parameters().size();
  if (const auto* generator = std::get_if<Generator>(&sampler))
    return generator->network.parameters().size();
  return flows_of(sampler).size() * flows_of(sampler).front().parameters().size();
}

void draw_points(const Sampler& sampler, std::span<const float> conditions, std::size_t repeats,
                 std::span<Random> streams, std::span<float> points) {
  if (streams.empty()) return;
  if (const auto flows = flows_of(sampler); !flows.empty())
    return draw_from_mixture(flows, conditions, repeats, streams, points);
  std::vector<float> rows;
  const auto* generator = std::get_if<Generator>(&sampler);
  if (generator != nullptr) {
    rows = generator->network.evaluate(padded(conditions, repeats, streams, generator->noise));
  } else {
    const auto& inn = std::get<Inn>(sampler);
    rows =
        padded(conditions, repeats, streams, inn.flow.layout().features - conditions_of(sampler));
    inn.flow.map(inn.direction, std::vector<float>(streams.size()), 1, rows);
  }
  const bool gaussian = generator != nullptr && generator->gaussian;
  if (gaussian) draw_normal(streams, points);
  const std::size_t features = points.size() / streams.size(), width = rows.size() / streams.size();
  for (std::size_t i = 0; i < points.size(); ++i) {
    const float* own = &rows[i / features * width + i % features];
    points[i] = gaussian ? *own + std::exp(own[features]) * points[i] : *own;
  }
}

}  // namespace unsmear
