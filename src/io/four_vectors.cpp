#include <Math/Vector4D.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "unsmear/expr/binding.hpp"
#include "unsmear/io/event_file.hpp"

namespace unsmear::io {
namespace {

using Four = std::array<double, 4>;

/// Padding such as −999 would become a particle, with an infinite momentum.
bool is_padding(const Four& members, bool starts_with_pt) {
  return members[0] < 0 && (starts_with_pt || std::ranges::count(members, members[0]) == 4);
}

/// ROOT's own classes know its conventions for negative masses and for vectors along the beam.
template <class Vector, bool starts_with_pt = false>
Four to_cartesian(const Four& members) {
  if (is_padding(members, starts_with_pt)) return {};
  const Vector vector(members[0], members[1], members[2], members[3]);
  return {vector.E(), vector.Px(), vector.Py(), vector.Pz()};
}

/// The `vector` package stores (x, y) or (rho, phi), then z, theta or eta, and then t or tau. Its
/// tau is the mass, and like ROOT's is negative for a spacelike vector.
enum class Longitudinal { z, theta, eta };

template <bool is_polar, Longitudinal longitudinal, bool has_mass>
Four from_vector(const Four& members) {
  if (is_padding(members, is_polar)) return {};
  const auto [first, second, third, fourth] = members;
  const double x = is_polar ? first * std::cos(second) : first;
  const double y = is_polar ? first * std::sin(second) : second;
  const double rho = is_polar ? first : std::hypot(x, y);
  // Padding of zeros must stay zeros, though tan(0) is 0.
  const double z = longitudinal == Longitudinal::z     ? third
                   : rho == 0                          ? 0
                   : longitudinal == Longitudinal::eta ? rho * std::sinh(third)
                                                       : rho / std::tan(third);
  const double squared = fourth * std::abs(fourth) + rho * rho + z * z;
  return {has_mass ? std::sqrt(std::max(squared, 0.0)) : fourth, x, y, z};
}

struct Coordinates {
  std::array<std::string_view, 4> members;
  Four (*convert)(const Four&);
};

template <bool is_polar, Longitudinal longitudinal, bool has_mass>
constexpr Coordinates of_vector{
    {is_polar ? ".rho" : ".x", is_polar ? ".phi" : ".y",
     std::array{".z", ".theta", ".eta"}[static_cast<std::size_t>(longitudinal)],
     has_mass ? ".tau" : ".t"},
    from_vector<is_polar, longitudinal, has_mass>};

constexpr auto known_coordinates = std::to_array<Coordinates>({
    {{".fP.fX", ".fP.fY", ".fP.fZ", ".fE"}, to_cartesian<ROOT::Math::PxPyPzEVector>},
    {{".fCoordinates.fX", ".fCoordinates.fY", ".fCoordinates.fZ", ".fCoordinates.fT"},
     to_cartesian<ROOT::Math::PxPyPzEVector>},
    {{".fCoordinates.fX", ".fCoordinates.fY", ".fCoordinates.fZ", ".fCoordinates.fM"},
     to_cartesian<ROOT::Math::PxPyPzMVector>},
    {{".fCoordinates.fPt", ".fCoordinates.fEta", ".fCoordinates.fPhi", ".fCoordinates.fE"},
     to_cartesian<ROOT::Math::PtEtaPhiEVector, true>},
    {{".fCoordinates.fPt", ".fCoordinates.fEta", ".fCoordinates.fPhi", ".fCoordinates.fM"},
     to_cartesian<ROOT::Math::PtEtaPhiMVector, true>},
    of_vector<false, Longitudinal::z, false>,
    of_vector<false, Longitudinal::z, true>,
    of_vector<false, Longitudinal::theta, false>,
    of_vector<false, Longitudinal::theta, true>,
    of_vector<false, Longitudinal::eta, false>,
    of_vector<false, Longitudinal::eta, true>,
    of_vector<true, Longitudinal::z, false>,
    of_vector<true, Longitudinal::z, true>,
    of_vector<true, Longitudinal::theta, false>,
    of_vector<true, Longitudinal::theta, true>,
    of_vector<true, Longitudinal::eta, false>,
    of_vector<true, Longitudinal::eta, true>,
    // In a tree, uproot joins the names with an underscore. Only these four can mean nothing else.
    {{"_rho", "_phi", "_eta", "_tau"}, from_vector<true, Longitudinal::eta, true>},
});

/// A column of four-vectors, and the file's columns that it is made of.
struct Derived {
  const Coordinates* coordinates;
  std::vector<std::size_t> members;
};

class FourVectorFile final : public EventFile {
 public:
  explicit FourVectorFile(std::unique_ptr<EventFile> file)
      : file_(std::move(file)), stored_(file_->contents().schema.size()) {
    contents_ = file_->contents();
    total_ = file_->events({});
    const auto particles = recognise_particles(contents_.schema);
    for (const auto& info : file_->contents().schema) {
      for (const auto& coordinates : known_coordinates) {
        if (!info.name.ends_with(coordinates.members[0])) continue;
        const auto name = info.name.substr(0, info.name.size() - coordinates.members[0].size());
        // Beside px or pt, x, y, z and t are a vertex, and rho and tau describe a jet's shape.
        if (std::ranges::contains(particles, name, &RecognisedParticle::name)) continue;
        add(name, coordinates, info);
      }
    }
  }

  std::size_t read(std::span<const std::size_t> columns, std::size_t most,
                   std::span<Column> into) override {
    std::vector<std::size_t> wanted;
    std::vector<Column> parts;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (columns[i] < stored_) {
        wanted.push_back(columns[i]);
        parts.push_back(std::move(into[i]));
        continue;
      }
      for (const auto member : derived_[columns[i] - stored_].members) {
        wanted.push_back(member);
        parts.push_back(empty_column(contents_.schema[member]));
      }
    }
    const auto count = file_->read(wanted, most, parts);

    auto part = parts.begin();
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (columns[i] < stored_) {
        into[i] = std::move(*part++);
      } else {
        combine({part, 4}, *derived_[columns[i] - stored_].coordinates, into[i]);
        part += 4;
      }
    }
    return count;
  }

 private:
  void add(const std::string& name, const Coordinates& coordinates, const ColumnInfo& first) {
    if (first.shape.size() > (first.jagged ? 0 : 1)) return;
    const auto& stored = file_->contents();
    if (name.empty() || std::ranges::contains(contents_.schema, name, &ColumnInfo::name)) return;
    Derived derived{&coordinates};
    for (const auto member : coordinates.members) {
      const auto* info = stored.find(name + std::string(member));
      if (info == nullptr || info->jagged != first.jagged || info->shape != first.shape) return;
      derived.members.push_back(info - stored.schema.data());
    }
    derived_.push_back(derived);
    // A padded list is an array of the shape (length, 4), as it is in any other format.
    ColumnInfo info{.name = name,
                    .jagged = first.jagged,
                    .shape = first.shape,
                    .four_vectors = first.shape.empty()};
    info.shape.push_back(4);
    contents_.schema.push_back(info);
  }

  static void combine(std::span<const Column> members, const Coordinates& coordinates,
                      Column& column) {
    for (const auto& member : members) {
      if (member.offsets != members[0].offsets) {
        fail("it is corrupt: the members of a four-vector differ in length");
      }
    }
    const auto before = column.items();
    for (std::size_t i = 1; i < members[0].offsets.size(); ++i) {
      column.offsets.push_back(before + members[0].offsets[i]);
    }
    column.values.resize(4 * (before + members[0].items()));
    for (std::size_t i = 0; i < members[0].items(); ++i) {
      const auto vector = coordinates.convert(
          {members[0].values[i], members[1].values[i], members[2].values[i], members[3].values[i]});
      std::ranges::copy(vector, &column.values[4 * (before + i)]);
    }
  }

  std::unique_ptr<EventFile> file_;
  std::size_t stored_;  ///< The file's own columns come first in the schema.
  std::vector<Derived> derived_;
};

}  // namespace

std::unique_ptr<EventFile> with_four_vectors(std::unique_ptr<EventFile> file) {
  return std::make_unique<FourVectorFile>(std::move(file));
}

}  // namespace unsmear::io
