#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "unsmear/base/errors.hpp"
#include "unsmear/events/expression.hpp"
#include "unsmear/events/four_vector.hpp"
#include "unsmear/events/functions.hpp"

namespace unsmear {
namespace {

using Gives = Function::Gives;
using Arguments = std::span<const Column>;
using Items = std::array<const double*, 4>;
const double undefined = std::nan("");

/// Calls compute(items, result) for each item. An event's single value serves its whole list.
template <class Compute>
Column item_by_item(Arguments arguments, std::size_t width, const Compute& compute) {
  const auto list = std::ranges::find_if(arguments, &Column::is_list);
  const Column& form = list != arguments.end() ? *list : arguments[0];
  for (const auto& argument : arguments) {
    if (argument.is_list() && argument.offsets != form.offsets) {
      throw InputError("the lists have different lengths in some event");
    }
  }
  Column result{
      .values = std::vector<double>(form.items() * width), .width = width, .offsets = form.offsets};
  Items items{};
  for (std::size_t event = 0, events = form.events(); event < events; ++event) {
    for (std::size_t item = form.first(event); item < form.first(event + 1); ++item) {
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

Column on_numbers(Arguments arguments, double (*compute)(double, double)) {
  require_all(arguments, 1);
  return item_by_item(arguments, 1, [&](const Items& in, double* out) {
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
  return binary(name, Gives::pure_number, [](double a, double b) {
    return !std::isnan(a) && !std::isnan(b) && Compare()(a, b) ? 1.0 : 0.0;
  });
}

using P = const FourVector&;

Function of_particles(const char* name, std::size_t count, Gives gives, double (*compute)(P, P)) {
  return {name, count, count, gives, [=](Arguments arguments) {
            require_all(arguments, 4);
            return item_by_item(arguments, 1, [&](const Items& in, double* out) {
              const auto a = FourVector::load(in[0]), b = FourVector::load(in[count - 1]);
              *out = a.is_absent() || b.is_absent() ? undefined : compute(a, b);
            });
          }};
}

/// + and − work on numbers and on four-vectors.
Function addition(const char* name, double sign) {
  return {name, 2, 2, Gives::like_first_argument, [=](Arguments arguments) {
            const std::size_t width = arguments[0].width == 4 ? 4 : 1;
            require_all(arguments, width);
            return item_by_item(arguments, width, [&](const Items& in, double* out) {
              if (width == 4 &&
                  (FourVector::load(in[0]).is_absent() || FourVector::load(in[1]).is_absent())) {
                return;
              }
              for (std::size_t i = 0; i < width; ++i) out[i] = in[0][i] + sign * in[1][i];
            });
          }};
}

/// Particles from four numbers, or from one array whose last axis holds the four. Padding stays
/// padding.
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
            if (arguments.size() == 4) {
              require_all(arguments, 1);
              return item_by_item(arguments, 4, [&](const Items& in, double* out) {
                build(*in[0], *in[1], *in[2], *in[3]).store(out);
              });
            }
            Column packed = arguments[0];
            bool fits = arguments.size() == 1;
            if (packed.width != 4) {
              for (std::size_t event = 0; event < packed.events(); ++event) {
                fits = fits && packed.event(event).size() == 4;
              }
              packed = {.values = std::move(packed.values), .width = 4};
            }
            if (!fits) {
              throw InputError("give four numbers, or one array whose last axis has length 4");
            }
            return item_by_item({&packed, 1}, 4, [&](const Items& in, double* out) {
              build(in[0][0], in[0][1], in[0][2], in[0][3]).store(out);
            });
          }};
}

}  // namespace

std::vector<Function> item_functions() {
  constexpr auto pure = Gives::pure_number, momentum = Gives::momentum, other = Gives::other;
  return {
      of_particles("pt", 1, momentum, [](P p, P) { return p.pt(); }),
      of_particles("eta", 1, pure, [](P p, P) { return p.eta(); }),
      of_particles("phi", 1, pure, [](P p, P) { return p.phi(); }),
      of_particles("mass", 1, momentum, [](P p, P) { return p.mass(); }),
      of_particles("m", 1, momentum, [](P p, P) { return p.mass(); }),
      of_particles("energy", 1, momentum, [](P p, P) { return p.e; }),
      of_particles("e", 1, momentum, [](P p, P) { return p.e; }),
      of_particles("px", 1, momentum, [](P p, P) { return p.px; }),
      of_particles("py", 1, momentum, [](P p, P) { return p.py; }),
      of_particles("pz", 1, momentum, [](P p, P) { return p.pz; }),
      of_particles("p", 1, momentum, [](P p, P) { return p.momentum().norm(); }),
      of_particles("rapidity", 1, pure, [](P p, P) { return p.rapidity(); }),
      of_particles("delta_r", 2, pure, [](P a, P b) { return delta_r(a, b); }),
      of_particles("delta_eta", 2, pure, [](P a, P b) { return a.eta() - b.eta(); }),
      of_particles("delta_phi", 2, pure, [](P a, P b) { return wrap(a.phi() - b.phi()); }),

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

      addition("+", 1),
      addition("-", -1),
      {"*", 2, 2, other,
       [](Arguments a) {
         const std::size_t factor = a[1].width == 1 ? 1 : 0, width = a[1 - factor].width;
         require_width(a[factor], 1);
         return item_by_item(a, width, [&](const Items& in, double* out) {
           for (std::size_t i = 0; i < width; ++i) out[i] = in[1 - factor][i] * *in[factor];
         });
       }},
      binary("/", other, [](double a, double b) { return a / b; }),
      binary("^", other, [](double a, double b) { return std::pow(a, b); }),
      binary("atan2", pure, [](double a, double b) { return std::atan2(a, b); }),
      binary("minimum", Gives::like_first_argument,
             [](double a, double b) { return std::isnan(b) ? b : std::min(a, b); }),
      binary("maximum", Gives::like_first_argument,
             [](double a, double b) { return std::isnan(b) ? b : std::max(a, b); }),
      unary("abs", Gives::like_first_argument, [](double a, double) { return std::abs(a); }),
      unary("sqrt", other, [](double a, double) { return std::sqrt(a); }),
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
      binary("and", pure, [](double a, double b) { return is_true(a) && is_true(b) ? 1.0 : 0.0; }),
      binary("or", pure, [](double a, double b) { return is_true(a) || is_true(b) ? 1.0 : 0.0; }),
      unary("not", pure, [](double a, double) { return a == 0 ? 1.0 : 0.0; }),
  };
}

}  // namespace unsmear
