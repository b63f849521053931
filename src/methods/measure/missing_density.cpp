#include "unsmear/measure/missing_density.hpp"

#include <algorithm>
#include <cmath>

namespace unsmear {
namespace {

/// Returns the vector in the same direction whose pT² is larger by `change`, or 0.
FourVector stretched(const FourVector& p, double change) {
  const double squared = p.px * p.px + p.py * p.py;
  return p * std::sqrt(std::max(1 + change / (squared + 1e-18), 0.0));
}

FourVector left_of_partons(const Topology& topology, const EventPair& pair) {
  FourVector left;
  for (const auto node : topology.missing.value().nodes) {
    left += pair.parton.nodes[node].p;
    const auto is_within = [&](std::size_t offset) {
      return std::ranges::count(topology.sums[node], offset) > 0;
    };
    for (std::size_t g = 0; g < topology.groups.size(); ++g) {
      const auto& group = topology.groups[g];
      if (!group.is_collection && !group.nodes.empty() &&
          std::ranges::all_of(topology.sums[group.nodes[0]], is_within))
        left += pair.reco->group(g)[0].p * -1;
    }
  }
  return left;
}

}  // namespace

MissingRows::MissingRows(const Topology& topology, std::span<const EventPair> pairs,
                         MissingGuess guess)
    : pt_min(topology.missing.value().pt_min) {
  for (const auto& pair : pairs) {
    FourVector own, other = left_of_partons(topology, pair);
    for (const auto& object : pair.reco->objects) own += object.p * -1;
    if (guess == MissingGuess::partons) std::swap(own, other);
    // A guess of exactly 0 has no direction.
    const auto axis = own.pt() > 1e-3 ? Momentum::of(own) : pair.parton.nodes[0];
    const auto& frame =
        frames.emplace_back(ObjectSource{.sign = pair.parton.nodes.back().rapidity < 0 ? -1.0 : 1.0,
                                         .cos_phi = axis.cos_phi,
                                         .sin_phi = axis.sin_phi});
    add_missing_inputs(topology, pair.parton, *pair.reco, frame, std::array{own, other - own},
                       inputs);
    guesses.push_back(stretched(own, -pt_min * pt_min).pt());
    const auto p = stretched(pair.reco->missing, -pt_min * pt_min);
    residuals[0].push_back(p.px * frame.cos_phi + p.py * frame.sin_phi - guesses.back());
    residuals[1].push_back(frame.sign * (p.py * frame.cos_phi - p.px * frame.sin_phi));
  }
}

FourVector MissingRows::restore(std::size_t i, double along, double across) const {
  const auto& frame = frames[i];
  const double x = along + guesses[i], y = frame.sign * across;
  const auto p = stretched(
      {0, x * frame.cos_phi - y * frame.sin_phi, x * frame.sin_phi + y * frame.cos_phi, 0},
      pt_min * pt_min);
  return FourVector::transverse(p.px, p.py);
}

std::vector<float> MissingDensity::points(const MissingRows& rows,
                                          std::span<double> log_dets) const {
  std::vector<float> all(2 * rows.frames.size());
  for (std::size_t at = 0; at < all.size(); ++at) {
    all[at] = static_cast<float>(maps.at(at % 2).to_normal(
        rows.residuals.at(at % 2)[at / 2], 0.5, log_dets.empty() ? nullptr : &log_dets[at / 2]));
  }
  return all;
}

void MissingDensity::add_logs(const Topology& topology, std::span<const EventPair> pairs,
                              std::span<double> terms) const {
  MissingRows rows(topology, pairs, guess);
  scaler.apply(rows.inputs);
  auto latent = points(rows, terms);
  std::vector<float> logs(pairs.size());
  flow.value().map(Direction::to_latent, rows.inputs, 1, latent, logs);
  for (std::size_t i = 0; i < logs.size(); ++i)
    terms[i] += std::isnan(logs[i]) ? -INFINITY : logs[i];
}

void MissingDensity::draw(const Topology& topology, std::span<const PartonEvent> partons,
                          std::span<RecoEvent> events, std::span<Random> streams) const {
  std::vector<EventPair> pairs(events.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i] = {partons[i], &events[i]};
  MissingRows rows(topology, pairs, guess);
  scaler.apply(rows.inputs);
  std::vector<float> drawn(2 * events.size());
  draw_normal(streams, drawn);
  flow.value().map(Direction::to_data, rows.inputs, 1, drawn);
  for (std::size_t i = 0; i < events.size(); ++i)
    events[i].missing =
        rows.restore(i, maps[0].from_normal(drawn[2 * i]), maps[1].from_normal(drawn[2 * i + 1]));
}

}  // namespace unsmear
