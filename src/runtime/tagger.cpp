#include <algorithm>
#include <cmath>
#include <iterator>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/normal.hpp"
#include "unsmear/runtime/tagger_parts.hpp"

namespace unsmear {
namespace {

/// Networks see no normal value beyond this.
constexpr double largest_normal = 6;

float limited(double z) {
  return std::isnan(z) ? 0 : static_cast<float>(std::clamp(z, -largest_normal, largest_normal));
}

std::vector<Sentinel> sentinels_at(std::vector<Sentinel> sentinels,
                                   std::span<const std::size_t> places) {
  std::erase_if(sentinels,
                [&](const Sentinel& own) { return std::ranges::count(places, own.place) == 0; });
  return sentinels;
}

}  // namespace

bool TaggerInputs::is_outside(std::size_t place, double value) const {
  return maps[place].is_far_outside(value) && sentinel_of(sentinels, place, value) == nullptr;
}

float TaggerInputs::normal(std::size_t place, double value) const {
  return limited(maps[place].to_normal(value));
}

std::size_t TaggerInputs::width(std::span<const std::size_t> places) const {
  return places.size() + sentinels_at(sentinels, places).size();
}

std::vector<float> TaggerInputs::encode(std::span<const double> rows,
                                        std::span<const std::size_t> places) const {
  const auto own = sentinels_at(sentinels, places);
  std::vector<float> inputs;
  inputs.reserve(rows.size() / schema.width() * width(places));
  for (std::size_t first = 0; first < rows.size(); first += schema.width()) {
    for (const auto place : places) {
      inputs.push_back(normal(place, with_stand_in(own, place, rows[first + place])));
    }
    for (const auto& sentinel : own) {
      inputs.push_back(sentinel.matches(rows[first + sentinel.place]) ? 1 : 0);
    }
  }
  return inputs;
}

std::vector<float> TaggerInputs::real_normals(std::span<const double> rows,
                                              std::span<const std::size_t> places) const {
  std::vector<float> normals;
  normals.reserve(rows.size() / schema.width() * places.size());
  for (std::size_t first = 0; first < rows.size(); first += schema.width()) {
    for (const auto place : places) {
      const double value = rows[first + place];
      normals.push_back(sentinel_of(sentinels, place, value) != nullptr ? NAN
                                                                        : normal(place, value));
    }
  }
  return normals;
}

Indices seen_places(const InputRoles& roles, const EventSchema& schema) {
  Indices places;
  for (const auto& slot : schema.slots()) {
    const bool is_dropped =
        roles.drops_protected && std::ranges::count(roles.protect, slot.name) > 0;
    if (is_dropped || std::ranges::count(roles.hide, slot.name) > 0) continue;
    std::ranges::copy(slot.places(), std::back_inserter(places));
  }
  return places;
}

Indices protected_places(const InputRoles& roles, const EventSchema& schema) {
  Indices places;
  places.reserve(roles.protect.size());
  for (const auto& name : roles.protect) {
    const Slot& slot = schema.slot(name);
    if (slot.width() != 1) {
      throw InputError("tagger.protect names '{}', which has {} numbers in an event; it needs one",
                       name, slot.width());
    }
    places.push_back(slot.offset);
  }
  return places;
}

Indices protected_columns(const InputRoles& roles, const TaggerInputs& inputs) {
  auto places = seen_places(roles, inputs.schema);
  for (const auto& sentinel : sentinels_at(inputs.sentinels, places)) {
    places.push_back(sentinel.place);
  }
  const auto wanted = protected_places(roles, inputs.schema);
  Indices columns;
  for (std::size_t column = 0; column < places.size(); ++column) {
    if (std::ranges::count(wanted, places[column]) > 0) columns.push_back(column);
  }
  return columns;
}

std::vector<float> classifier_inputs(const InputRoles& roles, const TaggerInputs& inputs,
                                     const std::optional<InputResiduals>& residuals,
                                     std::span<const double> rows) {
  const auto places = seen_places(roles, inputs.schema);
  auto encoded = inputs.encode(rows, places);
  if (!residuals) return encoded;
  const auto conditions = protected_places(roles, inputs.schema);
  auto values = inputs.real_normals(rows, residuals->places);
  residuals->normaliser.map(inputs.encode(rows, conditions), values);
  const std::size_t count = residuals->places.size(), width = inputs.width(places);
  for (std::size_t column = 0; column < places.size(); ++column) {
    const auto index_in = [&](const Indices& list) -> std::size_t {
      return std::ranges::find(list, places[column]) - list.begin();
    };
    const std::size_t residual = index_in(residuals->places), condition = index_in(conditions);
    for (std::size_t event = 0; event < encoded.size() / width; ++event) {
      float& value = encoded[event * width + column];
      if (residual < count) {
        value = limited(values[event * count + residual]);
      } else if (condition < conditions.size()) {
        value = std::clamp(value, residuals->limits[condition][0], residuals->limits[condition][1]);
      }
    }
  }
  return encoded;
}

std::vector<float> shuffled_conditions(std::span<const float> inputs, std::size_t width,
                                       std::span<const std::size_t> protected_columns,
                                       std::span<const float> conditions) {
  const std::size_t events = inputs.size() / width, count = conditions.size() / events;
  std::vector<float> rows;
  rows.reserve(events * (protected_columns.size() + count));
  for (std::size_t event = 0; event < events; ++event) {
    for (const auto column : protected_columns) rows.push_back(inputs[event * width + column]);
    std::ranges::copy(conditions.subspan(event * count, count), std::back_inserter(rows));
  }
  return rows;
}

std::vector<float> correction_points(const Mlp& classifier, const QuantileMap& map,
                                     const std::optional<Flow>& shuffled,
                                     std::span<const float> inputs,
                                     std::span<const std::size_t> protected_columns,
                                     std::span<const float> conditions) {
  auto points = classifier.evaluate(inputs);
  for (float& point : points) point = static_cast<float>(map.to_normal(point));
  if (!shuffled) return points;
  if (shuffled->layout().conditions == protected_columns.size()) conditions = {};
  shuffled->map(Direction::to_latent,
                shuffled_conditions(inputs, classifier.layout().front().inputs, protected_columns,
                                    conditions),
                1, points);
  for (float& point : points) point = static_cast<float>(QuantileCorrection::quantile_of(point));
  return points;
}

void QuantileCorrection::finish(std::span<const float> conditions, std::span<float> points) const {
  if (const auto* flow = std::get_if<Flow>(&last)) {
    flow->map(Direction::to_latent, conditions, 1, points);
    return;
  }
  const auto& adjustment = std::get<Adjustment>(last);
  adjustment.normaliser.map(conditions, points);
  for (float& point : points) point = static_cast<float>(adjustment.map.to_normal(point));
}

Tagger::Tagger(TaggerParts parts) : parts_(std::make_shared<TaggerParts>(std::move(parts))) {}

const ModelContent& Tagger::content() const { return *parts_; }
const EventSchema& Tagger::schema() const { return parts_->inputs.schema; }
Event Tagger::event() const { return Event({parts_, &schema()}); }

std::vector<Tagged> Tagger::tag_rows(std::span<const double> rows) const {
  const TaggerInputs& inputs = parts_->inputs;
  const InputRoles& roles = parts_->roles;
  const auto& correction = parts_->correction;
  const std::size_t width = schema().width();
  if (rows.size() % width != 0) {
    throw InputError("{} values are not whole events of {}", rows.size(), width);
  }
  std::vector<Tagged> tagged(rows.size() / width);
  if (tagged.empty()) return tagged;

  const auto seen = classifier_inputs(roles, inputs, parts_->residuals, rows);
  std::vector<float> values;
  if (correction) {
    const auto conditions = inputs.encode(rows, protected_places(roles, schema()));
    values = correction_points(parts_->classifier, correction->map, correction->shuffled, seen,
                               protected_columns(roles, inputs), conditions);
    correction->finish(conditions, values);
  } else {
    values = parts_->classifier.evaluate(seen);
  }
  for (std::size_t event = 0; event < tagged.size(); ++event) {
    const double* row = &rows[event * width];
    const double value = values[event];
    if (schema().flags(row) != 0 || std::isnan(value)) {
      tagged[event] = {NAN, flag::invalid};
      continue;
    }
    tagged[event].score = correction ? normal_cdf(value) : 1 / (1 + std::exp(-value));
    for (std::size_t place = 0; place < width; ++place) {
      if (inputs.is_outside(place, row[place])) tagged[event].flags = flag::outside;
    }
  }
  return tagged;
}

Tagged Tagger::tag(const Event& event) const { return tag_rows(event.row_for(schema())).front(); }

double Tagger::working_point(std::size_t percent) const {
  if (percent < 1 || percent > parts_->cuts.size()) {
    throw InputError("there is no working point {}; give a signal efficiency of 1 to {} percent",
                     percent, parts_->cuts.size());
  }
  return parts_->cuts[percent - 1];
}

}  // namespace unsmear
