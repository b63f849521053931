#pragma once

#include <algorithm>
#include <cmath>

#include "unsmear/base/four_vector.hpp"
#include "unsmear/base/random.hpp"
#include "unsmear/expr/binding.hpp"

namespace unsmear::test {

/// How a file stores its lists.
struct ListLayout {
  std::optional<double> filler;  ///< None for jagged lists.
  bool has_holes = false;        ///< Whether padding also lies between the items.
};

/// Events with `jets` as four-vectors, and `Muon` as a column for each part. Each has a column that
/// is named after it, and `btag` lies beside the jets without saying so.
class ListEvents {
 public:
  explicit ListEvents(ListLayout layout) : layout_(layout) {
    Random random(1), holes(2);
    for (std::size_t event = 0; event < batch_.events; ++event) {
      add_lists(5, random, holes, [&](const FourVector& p) {
        return Items{{"jets", {p.e, p.px, p.py, p.pz}},
                     {"jet_match", {static_cast<double>(random.below(4)) - 1}},
                     {"btag", {static_cast<double>(random.below(2))}}};
      });
      add_lists(3, random, holes, [&](const FourVector& p) {
        return Items{{"Muon_pt", {p.pt()}},
                     {"Muon_eta", {p.eta()}},
                     {"Muon_phi", {p.phi()}},
                     {"Muon_mass", {0.105}},
                     {"Muon_flags", {static_cast<double>(random.below(8))}}};
      });
      batch_.columns["n"].values.push_back(static_cast<double>(random.below(9)) - 4);
    }
    for (const auto& [name, column] : batch_.columns) {
      ColumnInfo& info =
          schema_.emplace_back(name, Storage::float64, column.is_list() && !layout.filler);
      if (column.is_list() && layout.filler) info.shape.push_back(column.count(0));
      if (column.width == 4) info.shape.push_back(4);
    }
  }

  [[nodiscard]] Column operator()(const std::string& text,
                                  Padding padding = Padding::left_out) const {
    return evaluate(binder(1).bind(text), batch_, padding);
  }
  /// Returns an attribute of the object that comes `from` this expression. `in_gev` is the unit.
  [[nodiscard]] Column attribute(const std::string& from, const std::string& text,
                                 Padding padding = Padding::left_out, double in_gev = 1) const {
    return evaluate(binder(in_gev).bind_attribute(from, text), batch_, padding);
  }

 private:
  [[nodiscard]] Binder binder(double in_gev) const {
    const auto find = [this](std::string_view name) {
      const auto found = std::ranges::find(schema_, name, &ColumnInfo::name);
      return found != schema_.end() ? &*found : nullptr;
    };
    Binder binder(schema_, find, [](std::string_view) {}, in_gev);
    // NaN is padding where a card says so.
    if (layout_.filler && std::isnan(*layout_.filler)) {
      for (const std::string name : {"jets", "jet_match", "Muon", "Muon_flags"}) {
        binder.define(name, "finite(" + name + ")");
      }
    }
    return binder;
  }

  using Items = std::map<std::string, std::vector<double>>;

  template <class Make>
  void add_lists(std::size_t length, Random& random, Random& holes, const Make& make) {
    std::size_t left = random.below(length + 1);
    std::vector<Items> objects;
    // The last stands in for the padding.
    for (std::size_t i = 0; i <= left; ++i) {
      objects.push_back(make(FourVector::from_pt_eta_phi_m(20 + 40 * random.uniform(),
                                                           random.normal(), random.normal(), 5)));
    }
    for (std::size_t place = 0; place < length; ++place) {
      const bool is_filled = left > 0 && (!layout_.has_holes || holes.below(length - place) < left);
      left -= is_filled ? 1 : 0;
      for (auto [name, numbers] : is_filled ? objects[left] : objects.back()) {
        Column& column = batch_.columns[name];
        column.width = numbers.size();
        if (column.offsets.empty()) column.offsets = {0};
        if (!is_filled)
          numbers.assign(layout_.filler ? column.width : 0, layout_.filler.value_or(0));
        column.values.insert(column.values.end(), numbers.begin(), numbers.end());
        if (place + 1 == length) column.offsets.push_back(column.items());
      }
    }
  }

  ListLayout layout_;
  Batch batch_{.events = 24};
  ColumnSchema schema_;
};

}  // namespace unsmear::test
