#include "unsmear/event/output_columns.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <optional>

#include "unsmear/base/setting.hpp"

namespace unsmear {
namespace {

/// In output expressions, the name of 1 GeV in the output's unit.
const std::string one_gev = "1 GeV";

/// Values that go to a whole column, or to one item of its lists.
struct Place {
  std::string column;
  std::optional<std::size_t> item;
  std::vector<std::string> parts;
  std::size_t width;
};

std::optional<std::size_t> literal_index(const Expression& e) {
  constexpr double largest = 100;
  if (!e.calls("[]") || e.arguments[1].kind != Expression::Kind::number ||
      e.arguments[1].number > largest) {
    return std::nullopt;
  }
  return static_cast<std::size_t>(e.arguments[1].number);
}

/// Reads the expression backwards. Returns false where it cannot be undone.
bool trace(const Expression& e, Place value, std::vector<Place>& places) {
  static const std::map<std::string, std::array<const char*, 4>> components{
      {"epxpypz", {"energy", "px", "py", "pz"}},
      {"pxpypzm", {"px", "py", "pz", "mass"}},
      {"ptetaphim", {"pt", "eta", "phi", "mass"}},
      {"ptetaphie", {"pt", "eta", "phi", "energy"}}};
  if (e.kind == Expression::Kind::name) {
    value.column = e.name;
    places.push_back(std::move(value));
    return true;
  }
  if (const auto index = literal_index(e); index && !value.item) {
    value.item = index;
    return trace(e.arguments[0], value, places);
  }
  const auto form = components.find(e.name);
  if (e.kind != Expression::Kind::call || form == components.end() || value.parts.size() != 1) {
    return false;
  }
  std::vector<std::string> parts;
  for (const char* component : form->second) {
    parts.push_back(formatted("{}({})", component, value.parts[0]));
  }
  if (e.arguments.size() == 1) return trace(e.arguments[0], {"", value.item, parts, 4}, places);
  for (std::size_t i = 0; i < 4; ++i) {
    const bool is_given_mass = i == 3 && e.arguments[i].kind == Expression::Kind::number;
    if (!is_given_mass && !trace(e.arguments[i], {"", value.item, {parts[i]}, 1}, places)) {
      return false;
    }
  }
  return true;
}

/// Samples may be NaN, so integer columns become real ones.
Storage real_storage(Storage storage) {
  return storage == Storage::float32 ? storage : Storage::float64;
}

OutputColumn assemble(const std::vector<Place>& places, ColumnInfo info) {
  const std::size_t width = places[0].width;
  OutputColumn column{{info.name, real_storage(info.storage)}};
  if (!places[0].item) {
    column.parts = places[0].parts;
    column.info.shape = info.jagged ? std::vector{width} : info.shape;
    return column;
  }
  std::size_t items = 0;
  for (const auto& place : places) items = std::max(items, *place.item + 1);
  for (std::size_t item = 0; item < items; ++item) {
    const auto place = std::ranges::find(places, item, &Place::item);
    const auto parts =
        place != places.end() ? place->parts : std::vector<std::string>(width, "0 / 0");
    column.parts.insert(column.parts.end(), parts.begin(), parts.end());
  }
  column.info.shape = {items};
  column.info.shape.insert(column.info.shape.end(), info.shape.begin() + (info.jagged ? 0 : 1),
                           info.shape.end());
  return column;
}

}  // namespace

std::vector<OutputColumn> derive_output_columns(
    const EventSchema& sampled, std::span<const Expression> sources,
    const std::function<ColumnInfo(const std::string&)>& column) {
  std::map<std::string, std::vector<Place>> by_column;
  std::vector<OutputColumn> own;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const auto& slot = sampled.slots()[i];
    std::vector<Place> places;
    const bool fits = trace(sources[i], {"", {}, {quote_name(slot.name)}, slot.width()}, places) &&
                      std::ranges::all_of(places, [&](const Place& place) {
                        const auto taken = by_column.find(place.column);
                        return taken == by_column.end() ||
                               std::ranges::all_of(taken->second, [&](const Place& other) {
                                 return place.item && other.item && place.item != other.item;
                               });
                      });
    if (fits) {
      for (auto& place : places) by_column[place.column].push_back(std::move(place));
    } else {
      const bool scales = !slot.has_particles() && has_momentum_unit(sources[i]);
      own.push_back({ColumnInfo{slot.name},
                     {quote_name(slot.name) + (scales ? " * " + quote_name(one_gev) : "")}});
      if (slot.kind != Slot::Kind::number) own.back().info.shape = {slot.width()};
    }
  }
  for (const auto& named : own) {
    if (by_column.contains(named.info.name)) {
      throw InputError(
          "truth.{0} and the column '{0}' would share a name in the output; rename the former",
          named.info.name);
    }
  }
  for (const auto& [name, places] : by_column) own.push_back(assemble(places, column(name)));
  return own;
}

Batch fill_output_columns(std::span<const OutputColumn> columns, const EventSchema& sampled,
                          std::span<const double> rows, double in_gev) {
  Batch objects = sampled.unpack(rows);
  for (const auto& slot : sampled.slots()) {
    if (!slot.has_particles() || in_gev == 1) continue;
    for (double& value : objects.columns[slot.name].values) value /= in_gev;
  }
  objects.columns[one_gev].values.assign(objects.events, 1 / in_gev);
  Batch output{.events = objects.events};
  for (const auto& [info, parts] : columns) {
    const auto width =
        std::accumulate(info.shape.begin(), info.shape.end(), std::size_t{1}, std::multiplies());
    Column& column = output.columns[info.name] = {
        .values = std::vector<double>(output.events * width), .width = width};
    std::size_t filled = 0;
    for (const auto& text : parts) {
      const Column part = evaluate(parse_expression(text), objects);
      const std::size_t size = part.values.size() / output.events;
      if (filled + size > width) {
        throw InputError("the model's output '{}' does not fit its shape", info.name);
      }
      for (std::size_t row = 0; row < output.events; ++row) {
        std::copy_n(&part.values[row * size], size, &column.values[row * width + filled]);
      }
      filled += size;
    }
  }
  return output;
}

std::vector<OutputColumn> restore_outputs(const Setting& json) {
  std::vector<OutputColumn> outputs;
  for (const auto& entry : json.list()) {
    const auto storage =
        entry["type"].choice({"float32", "float64"}) == 0 ? Storage::float32 : Storage::float64;
    // GCC 14 destroys an aggregate in bare nested braces twice if a later initialiser throws.
    const ColumnInfo info{entry["name"].text(), storage, false,
                          entry["shape"].counts(1, EventSchema::max_numbers)};
    outputs.push_back({info, entry["parts"].texts()});
    double size = 1;
    for (const auto extent : info.shape) size *= static_cast<double>(extent);
    require_sound(size <= 128 * EventSchema::max_numbers, entry.path());
  }
  return outputs;
}

Json store_outputs(const std::vector<OutputColumn>& columns) {
  Json outputs = Json::array();
  for (const auto& [info, parts] : columns) {
    outputs.push_back({{"name", info.name},
                       {"type", info.storage == Storage::float32 ? "float32" : "float64"},
                       {"shape", info.shape},
                       {"parts", parts}});
  }
  return outputs;
}

}  // namespace unsmear
