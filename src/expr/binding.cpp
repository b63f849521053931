#include "unsmear/expr/binding.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <numbers>
#include <numeric>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/expr/attributes.hpp"
#include "unsmear/expr/definitions.hpp"
#include "unsmear/expr/functions.hpp"
#include "unsmear/expr/units.hpp"

namespace unsmear {
namespace {

struct Form {
  const char* constructor;
  std::array<std::string_view, 4> parts;  ///< An empty one is a mass of 0.
};

// In order of preference. Cartesian components also describe a particle along the beam.
constexpr std::array forms{
    Form{"epxpypz", {"e", "px", "py", "pz"}},
    Form{"epxpypz", {"energy", "px", "py", "pz"}},
    Form{"ptetaphim", {"pt", "eta", "phi", "mass"}},
    Form{"ptetaphim", {"pt", "eta", "phi", "m"}},
    Form{"ptetaphie", {"pt", "eta", "phi", "e"}},
    Form{"ptetaphie", {"pt", "eta", "phi", "energy"}},
    Form{"pxpypzm", {"px", "py", "pz", "mass"}},
    Form{"pxpypzm", {"px", "py", "pz", "m"}},
    Form{"ptetaphim", {"pt", "eta", "phi", ""}},
    Form{"pxpypzm", {"px", "py", "pz", ""}},
};

/// Returns what is left of a column's name without its part, as a word.
std::string stem(std::string prefix, const std::string& suffix) {
  prefix.erase(prefix.find_last_not_of("_./ ") + 1);
  auto name = prefix + suffix;
  name.erase(0, name.find_first_not_of("_./ "));
  return name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ? "p" + name : name;
}

Expression scaled(Expression particles, double scale) {
  if (scale == 1) return particles;
  return Expression::call("*", {std::move(particles), Expression::constant(scale)});
}

/// Returns whether an argument that is a column must stay as the file stores it: a constructor
/// finds the padding itself, and Jet_pt[3] is a fixed place of an array.
bool is_read_as_stored(const Expression& parent) {
  return gives_of(parent) == Function::Gives::particles_in_file_unit ||
         (parent.calls("[]") && parent.arguments[1].kind == Expression::Kind::number);
}

}  // namespace

bool RecognisedParticle::has_member(const std::string& column) const {
  const auto lower = lower_case(column);
  return std::ranges::count(columns, column) > 0 ||
         (!(prefix + suffix).empty() && lower.starts_with(prefix) && lower.ends_with(suffix));
}

bool holds_particles(const ColumnInfo& column) {
  const auto& shape = column.shape;
  if (column.four_vectors) return true;
  if (shape.empty()) return false;
  return std::accumulate(shape.begin() + (column.jagged ? 0 : 1), shape.end(), std::size_t{1},
                         std::multiplies()) == 4;
}

std::vector<RecognisedParticle> recognise_particles(const ColumnSchema& schema) {
  std::map<std::string, const ColumnInfo*> by_lower_name;
  for (const auto& column : schema) by_lower_name.emplace(lower_case(column.name), &column);

  std::vector<RecognisedParticle> found;
  for (const auto& [constructor, parts] : forms) {
    const std::string_view key = parts[1] == "px" ? parts[1] : parts[0];
    for (const auto& column : schema) {
      const auto lower = lower_case(column.name);
      // uproot counts the items of the list Jet_pt in nJet_pt.
      const auto counted =
          lower.starts_with('n') ? by_lower_name.find(lower.substr(1)) : by_lower_name.end();
      if (counted != by_lower_name.end() && counted->second->jagged && !column.jagged) continue;
      for (auto at = lower.find(key); at != std::string::npos; at = lower.find(key, at + 1)) {
        std::vector<std::string> arguments, columns;
        for (const auto part : parts) {
          const auto sibling = by_lower_name.find(std::string(lower).replace(at, key.size(), part));
          if (part.empty()) {
            arguments.emplace_back("0");
          } else if (sibling != by_lower_name.end() && sibling->second->jagged == column.jagged &&
                     sibling->second->shape == column.shape) {
            arguments.push_back(quote_name(sibling->second->name));
            columns.push_back(sibling->second->name);
          }
        }
        const auto name = stem(column.name.substr(0, at), column.name.substr(at + key.size()));
        if (arguments.size() < 4 ||
            std::ranges::count(found, name, &RecognisedParticle::name) > 0) {
          continue;
        }
        found.push_back({name, formatted("{}({})", constructor, join(arguments)),
                         column.jagged || !column.shape.empty(), !parts[3].empty(),
                         lower.substr(0, at), lower.substr(at + key.size()), std::move(columns),
                         column.shape});
      }
    }
  }
  return found;
}

Binder::Binder(const ColumnSchema& schema, Find find, std::function<void(std::string_view)> refuse,
               double in_gev)
    : particles_(recognise_particles(schema)),
      find_(std::move(find)),
      refuse_(std::move(refuse)),
      in_gev_(in_gev) {
  for (const auto& own : particles_) {
    if (own.shape.size() == 1) padded_.push_back(own);
  }
  for (const auto& column : schema) {
    if (column.jagged || column.four_vectors || !holds_particles(column)) continue;
    auto name = lower_case(column.name);
    RecognisedParticle array{.expression = quote_name(column.name), .shape = {column.shape[0]}};
    for (const auto& owner : {name, name.ends_with('s') ? name.substr(0, name.size() - 1) : name}) {
      for (const char separator : {'_', '.', '/'}) {
        array.prefix = owner + separator;
        padded_.push_back(array);
      }
    }
  }
  std::ranges::stable_sort(padded_, std::greater(), [](const RecognisedParticle& own) {
    return own.prefix.size() + own.suffix.size();
  });
}

void Binder::define(const std::string& name, const std::string& text) {
  definitions_.push_back({name, text, definitions_.size(), false});
}

void Binder::define_objects(std::span<const ObjectSpec> objects) {
  const std::size_t visible = definitions_.size();
  for (const auto& own : objects) {
    definitions_.push_back({own.name, own.from, visible, true});
    for (const auto& [name, text] : own.attributes)
      definitions_.push_back({attribute_name(own.name, name), text, visible, true, own.from});
  }
}

Expression Binder::bind(const std::string& text) const { return bind_attribute("", text); }

Expression Binder::bind_attribute(const std::string& from, const std::string& text) const {
  std::size_t budget = max_terms;
  auto expression = bind_definition({.text = text, .visible = definitions_.size(), .owner = from},
                                    {0, in_gev_, 0, &budget});
  lend_padding(expression);
  return expression;
}

Expression Binder::bind_definition(const Definition& definition, Scope scope) const {
  scope.visible = definition.visible;
  if (definition.owner.empty()) return bind_text(definition.text, scope);
  auto expression = definition.text == stored_index ? Expression::call(stored_index, {})
                                                    : bind_text(definition.text, scope);
  return Expression::call(attribute_of,
                          {bind_text(definition.owner, scope), std::move(expression)});
}

void Binder::lend_padding(Expression& parent) const {
  for (auto& argument : parent.arguments) {
    lend_padding(argument);
    if (argument.kind != Expression::Kind::name || is_read_as_stored(parent)) continue;
    const ColumnInfo& column = *find_(argument.name);
    if (column.jagged || column.four_vectors) continue;
    const auto owner = std::ranges::find_if(padded_, [&](const RecognisedParticle& own) {
      return own.shape == column.shape && own.has_member(column.name);
    });
    if (owner == padded_.end()) continue;
    // Unlike a pT or an energy, px may be negative in a particle.
    const auto particles = parse_expression(owner->expression);
    argument = particles.arguments.empty() || particles.calls("pxpypzm")
                   ? Expression::call(padded_like, {argument, particles})
                   : Expression::call(padded_like,
                                      {argument, particles.arguments[0], particles.arguments[1]});
  }
}

Expression Binder::bind_text(const std::string& text, Scope scope) const {
  // A column's name is an expression as it stands, whatever signs it holds. HDF5 paths may start
  // with /.
  if (find_(text) != nullptr) return bind_name(text, scope);
  const auto rest = text.substr(text.starts_with('/') ? 1 : 0);
  return find_(rest) != nullptr ? bind_name(rest, scope) : resolve(parse_expression(rest), scope);
}

Expression Binder::bind_name(const std::string& name, Scope scope) const {
  for (std::size_t i = scope.visible; i-- > 0;) {
    if (definitions_[i].name == name) return bind_definition(definitions_[i], scope);
  }
  if (const auto* column = find_(name)) {
    return scaled(Expression::variable(column->name), holds_particles(*column) ? scope.scale : 1);
  }
  const auto particle = std::ranges::find(particles_, name, &RecognisedParticle::name);
  if (particle != particles_.end()) {
    if (!particle->has_mass) {
      throw InputError(
          "the file gives no mass or energy for '{}'; to take it as massless, write {}", name,
          particle->expression);
    }
    scope.visible = 0;
    return bind_text(particle->expression, scope);
  }
  for (const auto& later : std::span(definitions_).subspan(scope.visible)) {
    if (later.is_object && later.name == name) return bind_definition(later, scope);
  }
  if (name == "pi") return Expression::constant(std::numbers::pi);

  std::vector<std::string> others;
  others.reserve(scope.visible + particles_.size());
  for (std::size_t i = 0; i < scope.visible; ++i) others.push_back(definitions_[i].name);
  for (const auto& known : particles_) others.push_back(known.name);
  if (const auto near = nearest(name, others)) {
    throw InputError("there is no column, particle or definition '{}'; did you mean '{}'?", name,
                     *near);
  }
  refuse_(name);
  throw InputError("there is no column '{}'", name);
}

Expression Binder::resolve(Expression expression, Scope scope) const {
  if ((*scope.budget)-- == 0 || ++scope.depth > max_levels) refuse_as_too_long();
  if (expression.kind == Expression::Kind::name) return bind_name(expression.name, scope);

  // A constructor takes the file's unit, so the particles within it stay in that unit too.
  const auto gives = gives_of(expression);
  const bool builds = gives == Function::Gives::particles_in_file_unit;
  const double scale = scope.scale;
  const double inner_scale = builds || gives == Function::Gives::as_stored ? 1 : scale;
  for (std::size_t i = 0; i < expression.arguments.size(); ++i) {
    scope.scale = stands_apart(expression, i) ? in_gev_ : inner_scale;
    auto& argument = expression.arguments[i];
    argument = resolve(std::move(argument), scope);
    if (!builds || in_gev_ == 1) continue;
    const auto [power, is_mixed] = dimension(
        argument, [&](const std::string& name) { return holds_particles(*find_(name)) ? 1 : 0; });
    if (is_mixed || (power != 0 && power != 1)) {
      throw InputError(
          "argument {} of {}() mixes particles, which are in GeV, with numbers in the file's unit; "
          "write it with the file's columns, or as a particle's property times a factor",
          i + 1, expression.name);
    }
  }
  return builds ? scaled(std::move(expression), scale) : expression;
}

}  // namespace unsmear
