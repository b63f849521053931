#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "unsmear/expr/column.hpp"
#include "unsmear/expr/expression.hpp"
#include "unsmear/spec/analysis.hpp"

namespace unsmear {

/// Columns whose names show that they make a particle, such as Jet_pt, Jet_eta, Jet_phi, Jet_mass.
struct RecognisedParticle {
  std::string name;        ///< What the names have in common, such as "Jet".
  std::string expression;  ///< What builds it.
  bool is_list = false;
  /// Without a mass or energy the expression sets the mass to 0, and a card has to say so itself.
  bool has_mass = true;
  std::string prefix, suffix;        ///< What stands around the part in each name, in lower case.
  std::vector<std::string> columns;  ///< The columns of its parts.
  std::vector<std::size_t> shape;    ///< The shape of each of those.

  /// Returns whether the column is one of its parts, or is named like them, as Jet_btag is.
  [[nodiscard]] bool has_member(const std::string& column) const;
};

std::vector<RecognisedParticle> recognise_particles(const ColumnSchema& schema);

/// Returns whether each of the column's items is a four-vector.
bool holds_particles(const ColumnInfo& column);

/// Rewrites a card's expressions in terms of one file's columns, with particles in GeV.
class Binder {
 public:
  /// Gives the column that a name means, or null.
  using Find = std::function<const ColumnInfo*(std::string_view)>;

  /// `refuse` throws the InputError for a name that `find` does not know.
  Binder(const ColumnSchema& schema, Find find, std::function<void(std::string_view)> refuse,
         double in_gev);

  /// Lets later expressions use `name`. Nothing is looked up until it is used, since real data has
  /// no truth columns.
  void define(const std::string& name, const std::string& text);
  /// Defines objects, which do not see each other. Earlier definitions may name them too, where the
  /// file has no column of that name. An attribute is OBJECT.ATTRIBUTE.
  void define_objects(std::span<const ObjectSpec> objects);

  [[nodiscard]] Expression bind(const std::string& text) const;
  /// Returns an attribute of the object that comes `from` this expression.
  [[nodiscard]] Expression bind_attribute(const std::string& from, const std::string& text) const;

 private:
  struct Definition {
    std::string name;
    std::string text;
    std::size_t visible;
    bool is_object;
    std::string owner;  ///< For an attribute, its object's expression.
  };
  struct Scope {
    std::size_t visible;  ///< How many of the definitions it sees.
    double scale;
    std::size_t depth;
    std::size_t* budget;
  };

  [[nodiscard]] Expression bind_text(const std::string& text, Scope scope) const;
  [[nodiscard]] Expression bind_definition(const Definition& definition, Scope scope) const;
  [[nodiscard]] Expression bind_name(const std::string& name, Scope scope) const;
  [[nodiscard]] Expression resolve(Expression expression, Scope scope) const;
  /// Gives each array that is named after padded particles, such as Jet_btag, their padding.
  void lend_padding(Expression& parent) const;

  std::vector<RecognisedParticle> particles_;
  /// The arrays of particles that have a fixed length, with the longest names first.
  std::vector<RecognisedParticle> padded_;
  Find find_;
  std::function<void(std::string_view)> refuse_;
  double in_gev_;
  std::vector<Definition> definitions_;
};

}  // namespace unsmear
