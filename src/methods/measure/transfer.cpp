#include "unsmear/measure/transfer.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "unsmear/base/log_terms.hpp"
#include "unsmear/base/parallel.hpp"

namespace unsmear {
namespace {

constexpr Interval circle{-std::numbers::pi, std::numbers::pi};
/// The angle about the anchor in the plane of η and φ.
constexpr SoftRange bearing{circle, 1};

FourVector unit_of(const Momentum& object) {
  return {object.p.e / object.pt, object.cos_phi, object.sin_phi, object.p.pz / object.pt};
}

AzimuthWindow window_at(const ObjectSource& source, double eta, const SecondProduct& second) {
  return {source.references[0], eta, std::exp(source.log_pt_range[0]), second};
}

/// Returns the points' log densities under the flow, or without one under a standard normal.
std::vector<float> log_densities(const std::optional<Flow>& flow, std::span<const float> conditions,
                                 std::span<float> points, std::size_t features) {
  std::vector<float> result(points.size() / features);
  if (flow) {
    flow->map(Direction::to_latent, conditions, 1, points, result);
    return result;
  }
  for (std::size_t i = 0; i < points.size(); ++i) {
    result[i / features] -= (points[i] * points[i] + std::log(2 * std::numbers::pi_v<float>)) / 2;
  }
  return result;
}

/// Draws an object for each of the sources.
std::vector<Momentum> draw_objects(const SourceDensity& density, const SourceTable& table,
                                   const Indices& sources, std::span<Random* const> streams) {
  std::vector<float> inputs, directions, momenta;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const auto row = std::span(table.inputs).subspan(sources[i] * table.width(), table.width());
    inputs.insert(inputs.end(), row.begin(), row.end());
    for (auto* noise : {&directions, &directions, &momenta}) {
      noise->push_back(static_cast<float>(streams[i]->normal()));
    }
  }
  if (density.direction) density.direction->map(Direction::to_data, inputs, 1, directions);

  std::vector<Momentum> objects(sources.size());
  const auto decode = [&] {
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const std::array point{directions[2 * i], directions[2 * i + 1], momenta[i]};
      objects[i] = density.mapping.decode(table.sources[sources[i]], point.data());
    }
  };
  decode();
  std::vector<const Momentum*> pointers(objects.size());
  std::iota(pointers.begin(), pointers.end(), objects.data());
  const auto rows = [&] { return SourceRows(density.mapping, table, sources, pointers); };
  if (density.momentum) {
    // The hints depend on the direction alone, which is final.
    density.momentum->map(Direction::to_data, rows().hinted_inputs, 1, momenta);
    decode();
  }
  if (table.attributes().empty()) return objects;
  const auto bins = density.attributes.draw(table.attributes(), rows().attribute_inputs(), streams);
  for (std::size_t i = 0; i < objects.size(); ++i) objects[i].bins = bins[i];
  return objects;
}

}  // namespace

std::array<double, 3> SourceMapping::residuals(
    const ObjectSource& source, const Momentum& object, double& slope,
    std::array<double, ObjectSource::guesses>& guesses) const {
  const SoftRange eta{{-source.eta_max, source.eta_max}, softness[0]}, phi{circle, softness[1]},
      log_pt{source.log_pt_range, softness[2]};
  guesses = source.guess_log_pt(unit_of(object));
  double turn = std::atan2(object.sin_phi * source.cos_phi - object.cos_phi * source.sin_phi,
                           object.cos_phi * source.cos_phi + object.sin_phi * source.sin_phi);
  if (second_product) {
    turn = window_at(source, object.rapidity, *second_product).straighten(turn, slope);
  }
  double first = source.sign * (eta.to_line(object.rapidity, &slope) - eta.centre(source.rapidity));
  double second = source.sign * phi.to_line(turn, &slope);
  if (is_polar) {
    const double radius2 = first * first + second * second + 1e-16;
    second = bearing.to_line(std::atan2(second, first), &slope);
    first = std::log(radius2) / 2;
    slope /= radius2;
  }
  return {first, second,
          log_pt.to_line(object.log_pt, &slope) - log_pt.centre(guesses[guess] + offset)};
}

double SourceMapping::encode(const ObjectSource& source, const Momentum& object, float* point,
                             float* hint) const {
  double slope = 1, log_det = 0;
  std::array<double, ObjectSource::guesses> guesses{};
  const auto values = residuals(source, object, slope, guesses);
  for (std::size_t i = 0; i < values.size(); ++i) {
    point[i] = static_cast<float>(maps[i].to_normal(values[i], 0.5, &log_det));
  }
  const double expected = guesses[guess] + offset;
  for (const double value :
       {double{point[0]}, double{point[1]}, source.sign * object.rapidity,
        expected - source.log_pt_range[0], std::min(source.log_pt_range[1] - expected, 3.0)}) {
    *hint++ = static_cast<float>(value);
  }
  for (const double other : guesses) *hint++ = static_cast<float>(other - expected);
  return log_det + std::log(slope);
}

Momentum SourceMapping::decode(const ObjectSource& source, const float* point) const {
  const SoftRange eta{{-source.eta_max, source.eta_max}, softness[0]}, phi{circle, softness[1]},
      log_pt{source.log_pt_range, softness[2]};
  double first = maps[0].from_normal(point[0]), second = maps[1].from_normal(point[1]);
  if (is_polar) {
    const double radius = std::exp(std::min(first, 5.0)), angle = bearing.from_line(second);
    first = radius * std::cos(angle);
    second = radius * std::sin(angle);
  }
  const double rapidity = eta.from_line(source.sign * first + eta.centre(source.rapidity));
  double turn = phi.from_line(source.sign * second);
  if (second_product) turn = window_at(source, rapidity, *second_product).restore(turn);
  const double azimuth = std::atan2(source.sin_phi, source.cos_phi) + turn;
  const auto guesses = source.guess_log_pt(Momentum::massless(0, rapidity, azimuth).p);
  const double line = maps[2].from_normal(point[2]) + log_pt.centre(guesses[guess] + offset);
  constexpr double largest = 20;
  return Momentum::massless(std::min(log_pt.from_line(line), largest), rapidity, azimuth);
}

SourceRows::SourceRows(const SourceMapping& mapping, const SourceTable& table,
                       std::span<const std::size_t> sources,
                       std::span<const Momentum* const> objects)
    : directions(2 * sources.size()),
      inputs(sources.size() * table.width()),
      momenta(sources.size()),
      hinted_inputs(sources.size() * (table.width() + SourceMapping::hints)),
      log_dets(sources.size()) {
  const std::size_t width = table.width();
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const float* row = &table.inputs[sources[i] * width];
    std::copy_n(row, width, &inputs[i * width]);
    float* hint = std::copy_n(row, width, &hinted_inputs[i * (width + SourceMapping::hints)]);
    std::array<float, 3> point{};
    log_dets[i] = mapping.encode(table.sources[sources[i]], *objects[i], point.data(), hint);
    mapping.hint_scaler.apply({hint, SourceMapping::hints});
    std::copy_n(point.begin(), 2, &directions[2 * i]);
    momenta[i] = point[2];
  }
}

std::vector<float> SourceRows::attribute_inputs() const {
  std::vector<float> all;
  all.reserve(hinted_inputs.size() + momenta.size());
  for (std::size_t i = 0; i < momenta.size(); ++i) {
    const std::size_t width = hinted_inputs.size() / momenta.size();
    all.insert(all.end(), hinted_inputs.data() + i * width, hinted_inputs.data() + (i + 1) * width);
    all.push_back(std::clamp(momenta[i], -8.0F, 8.0F));
  }
  return all;
}

AttributeQuestions SourceRows::questions(std::span<const AttributeBins> attributes,
                                         std::span<const Momentum* const> objects) const {
  if (attributes.empty()) return {};
  std::vector<AttributeBins::OfObject> bins(objects.size());
  std::ranges::transform(objects, bins.begin(), &Momentum::bins);
  return {attributes, attribute_inputs(), bins};
}

std::vector<double> GroupDensity::log_priors(const SourceTable& table) const {
  std::vector<double> terms(table.sources.size());
  if (gate) std::ranges::copy(gate->evaluate(table.inputs), terms.begin());
  for (std::size_t set = 0; set < table.sets(); ++set) {
    const double total = log_sum(table.of_set(terms, set));
    for (std::size_t i = table.offsets[set]; i < table.offsets[set + 1]; ++i) terms[i] -= total;
  }
  return terms;
}

std::vector<double> GroupDensity::log_terms(const SourceTable& table,
                                            std::span<const Momentum* const> objects) const {
  auto terms = log_priors(table);
  std::vector<Indices> sources(kinds.size());
  std::vector<std::vector<const Momentum*>> their_objects(kinds.size());
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const std::size_t kind = table.sources[i].kind, set = table.sources[i].set;
    if ((kind == ObjectSource::none) != (objects[set] == nullptr)) {
      terms[i] = -INFINITY;
    } else if (kind != ObjectSource::none) {
      sources[kind].push_back(i);
      their_objects[kind].push_back(objects[set]);
    }
  }
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    const auto& [mapping, direction, momentum, attributes] = kinds[kind];
    SourceRows rows(mapping, table, sources[kind], their_objects[kind]);
    attributes.add_logs(rows.questions(table.attributes(), their_objects[kind]), rows.log_dets);
    const auto first = log_densities(direction, rows.inputs, rows.directions, 2);
    const auto second = log_densities(momentum, rows.hinted_inputs, rows.momenta, 1);
    for (std::size_t i = 0; i < first.size(); ++i) {
      double& term = terms[sources[kind][i]];
      term += rows.log_dets[i] + first[i] + second[i];
      if (std::isnan(term)) term = -INFINITY;  // Far beyond what float32 holds.
    }
  }
  return terms;
}

GroupSets::GroupSets(const Topology& topology, std::size_t group, std::span<const EventPair> all)
    : table(topology, group) {
  for (std::size_t i = 0; i < all.size(); ++i) {
    const auto& [parton, reco] = all[i];
    const auto own = reco->group(group);
    for (std::size_t k = 0; k < std::min(own.size() + 1, topology.groups[group].max_objects); ++k) {
      table.add(parton, *reco, reco->starts[group] + k);
      objects.push_back(k < own.size() ? &own[k] : nullptr);
      pairs.push_back(i);
    }
  }
}

std::vector<double> Transfer::log_density(const Topology& topology,
                                          std::span<const EventPair> pairs) const {
  std::vector<double> result(pairs.size());
  for (std::size_t g = 0; g < groups.size(); ++g) {
    GroupSets sets(topology, g, pairs);
    groups[g].scaler.apply(sets.table.inputs);
    const auto terms = groups[g].log_terms(sets.table, sets.objects);
    for (std::size_t set = 0; set < sets.table.sets(); ++set) {
      double& total = result[sets.pairs[set]];
      total += log_sum(sets.table.of_set(terms, set));
      // d³p / 2|p| = pT² dη dφ dlog pT / 2.
      if (sets.objects[set] != nullptr) total -= 2 * sets.objects[set]->log_pt - std::numbers::ln2;
    }
  }
  if (missing) missing->add_logs(topology, pairs, result);
  return result;
}

std::vector<RecoEvent> Transfer::sample(const Topology& topology,
                                        std::span<const PartonEvent> partons,
                                        std::span<Random> streams) const {
  std::vector<RecoEvent> events(partons.size());
  for (std::size_t g = 0; g < groups.size(); ++g) {
    Indices open(events.size());
    std::iota(open.begin(), open.end(), 0);
    for (std::size_t drawn = 0; drawn < topology.groups[g].max_objects; ++drawn) {
      SourceTable table(topology, g);
      for (const auto e : open) table.add(partons[e], events[e], events[e].objects.size());
      groups[g].scaler.apply(table.inputs);
      const auto priors = groups[g].log_priors(table);
      Indices chosen;
      for (std::size_t set = 0; set < open.size(); ++set) {
        chosen.push_back(table.offsets[set] +
                         draw_index(table.of_set(priors, set), streams[open[set]]));
      }

      Indices still_open;
      for (std::size_t kind = 0; kind < groups[g].kinds.size(); ++kind) {
        Indices sources;
        std::vector<Random*> their_streams;
        const std::size_t first = still_open.size();
        for (std::size_t set = 0; set < open.size(); ++set) {
          if (table.sources[chosen[set]].kind != kind) continue;
          sources.push_back(chosen[set]);
          their_streams.push_back(&streams[open[set]]);
          still_open.push_back(open[set]);
        }
        const auto objects = draw_objects(groups[g].kinds[kind], table, sources, their_streams);
        for (std::size_t i = 0; i < objects.size(); ++i) {
          events[still_open[first + i]].objects.push_back(objects[i]);
        }
      }
      open = std::move(still_open);
    }
    for (auto& event : events) event.starts.push_back(event.objects.size());
  }
  if (missing) missing->draw(topology, partons, events, streams);
  return events;
}

void Transfer::sample_in_parallel(
    const Topology& topology, std::size_t count,
    const std::function<std::pair<PartonEvent, Random>(std::size_t)>& given,
    const std::function<void(std::size_t, const RecoEvent&)>& take) const {
  constexpr std::size_t batch = 256;
  parallel_ranges(count, batch, [&](std::size_t first, std::size_t length) {
    std::vector<PartonEvent> partons;
    std::vector<Random> streams;
    for (std::size_t i = first; i < first + length; ++i) {
      const auto [event, stream] = given(i);
      partons.push_back(event);
      streams.push_back(stream);
    }
    const auto drawn = sample(topology, partons, streams);
    for (std::size_t i = 0; i < drawn.size(); ++i) take(first + i, drawn[i]);
  });
}

Transfer Transfer::sampled(Random random) const {
  Transfer drawn = *this;
  drawn.for_each_network([&](auto& network) { network = network.sampled(Random(random.bits())); });
  return drawn;
}

}  // namespace unsmear
