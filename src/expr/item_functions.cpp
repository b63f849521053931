#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/four_vector.hpp"
#include "unsmear/expr/expression.hpp"
#include "unsmear/expr/functions.hpp"

namespace unsmear {
namespace {

using Gives = Function::Gives;
using Arguments = std::span<const Value>;
using Items = std::array<const double*, 4>;
const double undefined = std::nan("");

/// Calls compute(items, result) for each item. An event's single value serves its whole list.
template <class Compute>
Value item_by_item(const ParallelLists& lists, std::size_t width, const Compute& compute) {
  const Arguments arguments = lists.all();
  Value result = lists.blank(width);
  Items items{};
  for (std::size_t event = 0, events = result.events(); event < events; ++event) {
    for (std::size_t item = result.first(event); item < result.first(event + 1); ++item) {
      // Padding stays zeros, whatever is done to the particles.
      if (width == 4 && !result.holds(item)) continue;
      for (std::size_t a = 0; a < arguments.size(); ++a) {
        items[a] =
            &arguments[a].values[(arguments[a].is_list() ? item : event) * arguments[a].width];
      }
      compute(items, &result.values[item * width]);
    }
  }
  return result;
}

void require_all(Arguments arguments, std::size_t width) {
  for (const auto& argument : arguments) require_width(argument, width);
}

Value on_numbers(Arguments arguments, double (*compute)(double, double)) {
  require_all(arguments, 1);
  return item_by_item(ParallelLists(arguments), 1, [&](const Items& in, double* out) {
    *out = compute(*in[0], *in[arguments.size() - 1]);
  });
}

Function unary(const char* name, Gives gives, double (*compute)(double, double)) {
  return {name, 1, 1, gives, [=](Arguments a) { return on_numbers(a, compute); }};
}

Function binary(const char* name, Gives gives, double (*compute)(double, double)) {
  return {name, 2, 2, gives, [=](Arguments a) { return on_numbers(a, compute); }};
}

template <class Compare>
Function comparison(const char* name) {
  return binary(name, Gives::condition, [](double a, double b) {
    return !std::isnan(a) && !std::isnan(b) && Compare()(a, b) ? 1.0 : 0.0;
  });
}

using P = const FourVector&;

Function of_particles(const char* name, std::size_t count, Gives gives, double (*compute)(P, P)) {
  return {name, count, count, gives, [=](Arguments arguments) {
            require_all(arguments, 4);
            return item_by_item(ParallelLists(arguments), 1, [&](const Items& in, double* out) {
              const auto a = FourVector::load(in[0]), b = FourVector::load(in[count - 1]);
              *out = a.is_absent() || b.is_absent() ? undefined : compute(a, b);
            });
          }};
}

/// + and − work on numbers and on four-vectors.
Function addition(const char* name, double sign) {
  return {name, 2, 2, Gives::like_arguments, [=](Arguments arguments) {
            const std::size_t width = arguments[0].width == 4 ? 4 : 1;
            require_all(arguments, width);
            return item_by_item(ParallelLists(arguments), width, [&](const Items& in, double* out) {
              if (width == 4 &&
                  (FourVector::load(in[0]).is_absent() || FourVector::load(in[1]).is_absent())) {
                return;
              }
              for (std::size_t i = 0; i < width; ++i) out[i] = in[0][i] + sign * in[1][i];
            });
          }};
}

/// Returns the first particle after the pure boost that brings the second to rest. Nothing brings a
/// massless one to rest, and the result is then missing.
Value in_rest_frame(Arguments arguments) {
  require_all(arguments, 4);
  return item_by_item(ParallelLists(arguments), 4, [](const Items& in, double* out) {
    const auto p = FourVector::load(in[0]), frame = FourVector::load(in[1]);
    if (p.is_absent() || frame.is_absent() || frame.mass() <= 1e-7 * frame.e) return;
    p.seen_from(frame).store(out);
  });
}

double angle_between(P a, P b) {
  if (a.momentum().norm() * b.momentum().norm() == 0) return undefined;
  return std::atan2(a.momentum().cross(b.momentum()).norm(), a.momentum().dot(b.momentum()));
}

/// Returns the rapidity. Unlike `FourVector::rapidity`, it keeps a negative mass squared, as ROOT
/// does.
double rapidity_of(const FourVector& p) {
  const double transverse_mass2 = p.mass2() + p.px * p.px + p.py * p.py;
  return std::asinh(p.pz / std::max(std::sqrt(std::max(transverse_mass2, 0.0)), 1e-9));
}

/// Returns one array whose last axis holds four numbers, as items of width 4.
Value in_fours(const Value& array) {
  if (array.width == 4) return array;
  Value list = array.without(ListPlace::vacant);
  for (std::size_t event = 0; event < list.events(); ++event) {
    if (list.event(event).size() != 4) {
      throw InputError("give four numbers, or one array whose last axis has length 4");
    }
  }
  return {{.values = std::move(list.values), .width = 4}};
}

/// Makes particles from four numbers, or from one array whose last axis holds the four. Padding
/// stays padding.
Function constructor(const char* name, FourVector (*from)(double, double, double, double)) {
  const bool starts_with_pt = std::string_view(name).starts_with("pt"),
             ends_with_mass = std::string_view(name).ends_with('m');
  const auto build = [=](double a, double b, double c, double d) {
    // The mass may be a constant, which padding does not change.
    const bool is_padding =
        FourVector{a, b, c, ends_with_mass ? c : d}.is_absent() || (starts_with_pt && a < 0);
    return is_padding ? FourVector{} : from(a, b, c, d);
  };
  return {name, 1, 4, Gives::particles_in_file_unit, [=](Arguments arguments) {
            Value result;
            if (arguments.size() == 4) {
              require_all(arguments, 1);
              result = item_by_item(ParallelLists(arguments), 4, [&](const Items& in, double* out) {
                build(*in[0], *in[1], *in[2], *in[3]).store(out);
              });
            } else if (arguments.size() == 1) {
              const Value packed = in_fours(arguments[0]);
              result =
                  item_by_item(ParallelLists({&packed, 1}), 4, [&](const Items& in, double* out) {
                    build(in[0][0], in[0][1], in[0][2], in[0][3]).store(out);
                  });
            } else {
              throw InputError("give four numbers, or one array whose last axis has length 4");
            }
            result.find_padding();
            return result;
          }};
}

/// Makes one transverse vector for each event, from px and py or from a particle. Delphes and
/// others store those as lists of one.
Value missing_pt(Arguments arguments) {
  require_all(arguments, arguments.size() == 1 ? 4 : 1);
  const Value &first = arguments[0], &last = arguments.back();
  Value result{{.values = std::vector<double>(4 * first.events()), .width = 4}};
  for (std::size_t event = 0; event < first.events(); ++event) {
    if (std::max(first.count(event), last.count(event)) > 1)
      throw InputError("give px and py as one number each, as in missing(met[0], met[1])");
    if (first.count(event) == 0 || last.count(event) == 0) continue;
    if (first.is_absent_particle(first.first(event))) continue;
    const auto x = first.event(event), y = last.event(event);
    (x.size() == 4 ? FourVector::transverse(x[1], x[2]) : FourVector::transverse(x[0], y[0]))
        .store(&result.values[4 * event]);
  }
  return result;
}

/// Returns the 64 bits of a whole number that `column` holds, in two's complement. Beyond 2⁵³ only
/// a file's own integers still have their last bits.
std::uint64_t bits_of(const Column& column, const double* number) {
  if (!column.integers.empty()) return column.integers[number - column.values.data()];
  if (*number != std::floor(*number)) throw InputError("{} is not a whole number", *number);
  if (std::abs(*number) >= 0x1p53) {
    throw InputError("{} has lost its last digits; take a column of integers as it is", *number);
  }
  return static_cast<std::int64_t>(*number);
}

/// Calls compute(x, y, bits) for finite numbers, where bits() gives those of x.
template <class Compute>
Value on_integers(Arguments arguments, double otherwise, const Compute& compute) {
  require_all(arguments, 1);
  const ParallelLists both(arguments);
  const Value form = both.blank(1);
  std::size_t item = 0;
  return item_by_item(both, 1, [&](const Items& in, double* out) {
    const bool is_padding = !form.holds(item++);
    *out = otherwise;
    if (!std::isfinite(*in[0]) || !std::isfinite(*in[1])) return;
    try {
      *out = compute(*in[0], *in[1], [&] { return bits_of(both[0], in[0]); });
    } catch (const InputError&) {
      if (!is_padding) throw;
    }
  });
}

/// Returns whether the bit of the value 2ⁿ is set. Like a comparison, it is false for a missing
/// number.
Value bit_test(Arguments arguments) {
  return on_integers(arguments, 0, [](double, double n, const auto& bits) {
    if (n < 0 || n > 63 || n != std::floor(n)) {
      throw InputError("there is no bit {}; bits are counted from 0 to 63", n);
    }
    return static_cast<double>((bits() >> static_cast<unsigned>(n)) & 1U);
  });
}

/// Returns x − y floor(x / y), which has the sign of y, as in Python.
Value modulo(Arguments arguments) {
  return on_integers(arguments, undefined, [](double x, double y, const auto& bits) {
    double rest = std::fmod(x, y);
    if (std::abs(x) >= 0x1p53 && y == std::floor(y) && y != 0 && std::abs(y) < 0x1p63) {
      const std::uint64_t size = x < 0 ? 0 - bits() : bits();
      rest = std::copysign(static_cast<double>(size % static_cast<std::uint64_t>(std::abs(y))), x);
    }
    if (rest == 0) return 0.0;
    return (rest < 0) != (y < 0) ? rest + y : rest;
  });
}

}  // namespace

std::vector<Function> item_functions() {
  constexpr auto pure = Gives::pure_number, momentum = Gives::momentum,
                 condition = Gives::condition, other = Gives::other;
  return {
      of_particles("pt", 1, momentum, [](P p, P) { return p.pt(); }),
      of_particles("eta", 1, pure, [](P p, P) { return p.eta(); }),
      of_particles("phi", 1, pure, [](P p, P) { return p.phi(); }),
      of_particles("mass", 1, momentum, [](P p, P) { return p.signed_mass(); }),
      of_particles("m", 1, momentum, [](P p, P) { return p.signed_mass(); }),
      of_particles("energy", 1, momentum, [](P p, P) { return p.e; }),
      of_particles("e", 1, momentum, [](P p, P) { return p.e; }),
      of_particles("px", 1, momentum, [](P p, P) { return p.px; }),
      of_particles("py", 1, momentum, [](P p, P) { return p.py; }),
      of_particles("pz", 1, momentum, [](P p, P) { return p.pz; }),
      of_particles("p", 1, momentum, [](P p, P) { return p.momentum().norm(); }),
      of_particles("rapidity", 1, pure, [](P p, P) { return rapidity_of(p); }),
      of_particles("delta_r", 2, pure, [](P a, P b) { return delta_r(a, b); }),
      of_particles("delta_eta", 2, pure, [](P a, P b) { return a.eta() - b.eta(); }),
      of_particles("delta_phi", 2, pure, [](P a, P b) { return wrap(a.phi() - b.phi()); }),
      of_particles("angle", 2, pure, angle_between),
      of_particles("dot", 2, other,
                   [](P a, P b) { return a.e * b.e - a.momentum().dot(b.momentum()); }),
      of_particles("dot3", 2, other, [](P a, P b) { return a.momentum().dot(b.momentum()); }),
      {"in_rest_frame", 2, 2, Gives::like_arguments, in_rest_frame},

      constructor("epxpypz", [](double e, double px, double py,
                                double pz) { return FourVector{e, px, py, pz}; }),
      constructor("pxpypzm", [](double px, double py, double pz,
                                double m) { return FourVector::on_shell({px, py, pz}, m); }),
      constructor("ptetaphim", FourVector::from_pt_eta_phi_m),
      constructor("ptetaphie",
                  [](double pt, double eta, double phi, double e) {
                    auto p = FourVector::from_pt_eta_phi_m(pt, eta, phi, 0);
                    p.e = e;
                    return p;
                  }),
      {"missing", 1, 2, Gives::particles_in_file_unit, missing_pt},

      addition("+", 1),
      addition("-", -1),
      {"*", 2, 2, other,
       [](Arguments a) {
         const std::size_t factor = a[1].width == 1 ? 1 : 0, width = a[1 - factor].width;
         require_width(a[factor], 1);
         return item_by_item(ParallelLists(a), width, [&](const Items& in, double* out) {
           for (std::size_t i = 0; i < width; ++i) out[i] = in[1 - factor][i] * *in[factor];
         });
       }},
      binary("/", other, [](double a, double b) { return a / b; }),
      {"%", 2, 2, Gives::like_arguments, modulo},
      binary("^", other, [](double a, double b) { return std::pow(a, b); }),
      binary("atan2", pure, [](double a, double b) { return std::atan2(a, b); }),
      binary("minimum", Gives::like_arguments,
             [](double a, double b) { return std::isnan(b) ? b : std::min(a, b); }),
      binary("maximum", Gives::like_arguments,
             [](double a, double b) { return std::isnan(b) ? b : std::max(a, b); }),
      unary("abs", Gives::like_arguments, [](double a, double) { return std::abs(a); }),
      unary("sqrt", other, [](double a, double) { return std::sqrt(a); }),
      unary("floor", pure, [](double a, double) { return std::floor(a); }),
      unary("log", pure, [](double a, double) { return std::log(a); }),
      unary("exp", pure, [](double a, double) { return std::exp(a); }),
      unary("sin", pure, [](double a, double) { return std::sin(a); }),
      unary("cos", pure, [](double a, double) { return std::cos(a); }),
      unary("tan", pure, [](double a, double) { return std::tan(a); }),
      unary("sinh", pure, [](double a, double) { return std::sinh(a); }),
      unary("cosh", pure, [](double a, double) { return std::cosh(a); }),
      unary("tanh", pure, [](double a, double) { return std::tanh(a); }),

      comparison<std::less<>>("<"),
      comparison<std::less_equal<>>("<="),
      comparison<std::greater<>>(">"),
      comparison<std::greater_equal<>>(">="),
      comparison<std::equal_to<>>("=="),
      comparison<std::not_equal_to<>>("!="),
      {"bit", 2, 2, condition, bit_test},
      binary("and", condition,
             [](double a, double b) { return is_true(a) && is_true(b) ? 1.0 : 0.0; }),
      binary("or", condition,
             [](double a, double b) { return is_true(a) || is_true(b) ? 1.0 : 0.0; }),
      unary("not", condition, [](double a, double) { return a == 0 ? 1.0 : 0.0; }),
  };
}

}  // namespace unsmear
