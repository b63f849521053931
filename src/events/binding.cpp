#include "unsmear/events/binding.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/events/functions.hpp"

namespace unsmear {
namespace {

using Gives = Function::Gives;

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

/// What is left of a column's name without its part, as a word.
std::string stem(std::string prefix, const std::string& suffix) {
  prefix.erase(prefix.find_last_not_of("_./ ") + 1);
  auto name = prefix + suffix;
  name.erase(0, name.find_first_not_of("_./ "));
  return name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ? "p" + name : name;
}

Gives gives_of(const Expression& call) {
  return find_function(call.name, call.arguments.size()).gives;
}

Expression scaled(Expression particles, double scale) {
  if (scale == 1) return particles;
  return Expression::call("*", {std::move(particles), Expression::constant(scale)});
}

/// Whether the argument of a call or a comparison is a value in its own right, whose unit does not
/// pass to the result.
bool stands_apart(const Expression& parent, std::size_t argument) {
  if (parent.kind == Expression::Kind::comparison || gives_of(parent) == Gives::pure_number)
    return true;
  return argument > 0 && (parent.calls("[]") || parent.calls("[:]") || parent.calls("take") ||
                          parent.calls("sort"));
}

/// The power of c that `e` gains when all particles are scaled by c. NaN where it has none, as in
/// pt(a) + 2.
double degree(const Expression& e, const Binder::Find& find) {
  if (e.kind == Expression::Kind::name) return holds_particles(*find(e.name)) ? 1 : 0;
  if (e.kind == Expression::Kind::number || stands_apart(e, 0) || e.calls("numbers")) return 0;
  if (gives_of(e) == Gives::particles_in_file_unit) return 1;
  std::vector<double> degrees;
  for (std::size_t i = 0; i < e.arguments.size() && !stands_apart(e, i); ++i) {
    const bool is_zero =
        e.arguments[i].kind == Expression::Kind::number && e.arguments[i].number == 0;
    if (!is_zero || gives_of(e) != Gives::like_first_argument)
      degrees.push_back(degree(e.arguments[i], find));
  }
  if (degrees.empty()) return 0;
  if (e.calls("*")) return degrees[0] + degrees[1];
  if (e.calls("/")) return degrees[0] - degrees[1];
  if (e.calls("sqrt")) return degrees[0] / 2;
  if (e.calls("^") && e.arguments[1].kind == Expression::Kind::number)
    return degrees[0] * e.arguments[1].number;
  const double common = e.calls("^") ? 0 : degrees[0];
  return std::ranges::all_of(degrees, [&](double own) { return own == common; }) ? common
                                                                                 : std::nan("");
}

}  // namespace

bool holds_particles(const ColumnInfo& column) {
  const auto& shape = column.shape;
  if (column.four_vectors) return true;
  if (shape.empty()) return false;
  return std::accumulate(shape.begin() + (column.jagged ? 0 : 1), shape.end(), std::size_t{1},
                         std::multiplies()) == 4;
}

std::vector<RecognisedParticle> recognise_particles(const Schema& schema) {
  std::map<std::string, const ColumnInfo*> by_lower_name;
  for (const auto& column : schema) by_lower_name.emplace(lower_case(column.name), &column);

  std::vector<RecognisedParticle> found;
  for (const auto& [constructor, parts] : forms) {
    const std::string_view key = parts[1] == "px" ? parts[1] : parts[0];
    for (const auto& column : schema) {
      const auto lower = lower_case(column.name);
      // uproot counts the members of the list Jet_pt in nJet_pt.
      const auto counted =
          lower.starts_with('n') ? by_lower_name.find(lower.substr(1)) : by_lower_name.end();
      if (counted != by_lower_name.end() && counted->second->jagged && !column.jagged) continue;
      for (auto at = lower.find(key); at != std::string::npos; at = lower.find(key, at + 1)) {
        std::vector<std::string> arguments;
        for (const auto part : parts) {
          const auto sibling = by_lower_name.find(std::string(lower).replace(at, key.size(), part));
          if (part.empty()) {
            arguments.emplace_back("0");
          } else if (sibling != by_lower_name.end() && sibling->second->jagged == column.jagged &&
                     sibling->second->shape == column.shape) {
            arguments.push_back(quote_name(sibling->second->name));
          }
        }
        const auto name = stem(column.name.substr(0, at), column.name.substr(at + key.size()));
        if (arguments.size() < 4 ||
            std::ranges::count(found, name, &RecognisedParticle::name) > 0) {
          continue;
        }
        found.push_back({name, formatted("{}({})", constructor, join(arguments)),
                         column.jagged || !column.shape.empty(), !parts[3].empty()});
      }
    }
  }
  return found;
}

Binder::Binder(const Schema& schema, Find find, std::function<void(std::string_view)> refuse,
               double in_gev)
    : particles_(recognise_particles(schema)),
      find_(std::move(find)),
      refuse_(std::move(refuse)),
      in_gev_(in_gev) {}

void Binder::define(const std::vector<std::pair<std::string, std::string>>& group) {
  const std::size_t visible = definitions_.size();
  for (const auto& [name, text] : group) definitions_.push_back({name, text, visible});
}

Expression Binder::bind(const std::string& text) const {
  std::size_t budget = 2000;
  return bind_text(text, {definitions_.size(), in_gev_, 0, &budget});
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
    if (definitions_[i].name != name) continue;
    scope.visible = definitions_[i].visible;
    return bind_text(definitions_[i].text, scope);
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
  constexpr std::size_t deepest = 600;
  if ((*scope.budget)-- == 0 || ++scope.depth > deepest) {
    throw InputError(
        "with its definitions written out, the expression is past the limit of 2000 terms or {} "
        "levels",
        deepest);
  }
  if (expression.kind == Expression::Kind::name) return bind_name(expression.name, scope);

  // A constructor takes the file's unit, so the particles within it stay in that unit too.
  const bool builds = expression.kind == Expression::Kind::call &&
                      gives_of(expression) == Gives::particles_in_file_unit;
  const double scale = scope.scale, inner_scale = builds || expression.calls("numbers") ? 1 : scale;
  for (std::size_t i = 0; i < expression.arguments.size(); ++i) {
    scope.scale = stands_apart(expression, i) ? in_gev_ : inner_scale;
    auto& argument = expression.arguments[i];
    argument = resolve(std::move(argument), scope);
    if (!builds || in_gev_ == 1) continue;
    if (const double power = degree(argument, find_); power != 0 && power != 1) {
      throw InputError(
          "argument {} of {}() mixes particles, which are in GeV, with numbers in the file's unit; "
          "write it with the file's columns, or as a particle's property times a factor",
          i + 1, expression.name);
    }
  }
  return builds ? scaled(std::move(expression), scale) : expression;
}

}  // namespace unsmear
