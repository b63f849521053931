#include "unsmear/xsec/reweighting.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "unsmear/base/errors.hpp"
#include "unsmear/learn/defaults.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

/// Matérn's covariance of order 3/2, with a correlation length of 2 in the normal score.
DenseMatrix curve_shape(const std::vector<double>& scores) {
  DenseMatrix covariance(scores.size(), scores.size());
  for (std::size_t i = 0; i < scores.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      const double distance = std::numbers::sqrt3 * (scores[i] - scores[j]) / 2;
      covariance(i, j) = (1 + distance) * std::exp(-distance);
    }
  }
  return Cholesky(covariance).factor();
}

}  // namespace

Terms::Terms(const Variables& variables, const Table& truth, std::span<const double> weights)
    : terms_{Term{.name = "the rate"}} {
  const double events = effective_events(weights);
  for (std::size_t i = 0; i < truth.size(); ++i) {
    const auto& variable = variables.all()[i];
    const bool is_measured = i < variables.measured();
    const Knots knots(truth[i], weights, events);
    if (knots.size() < 2) continue;
    add({.kind = Term::Kind::curve,
         .name = "the shape of " + variable.name,
         .variable = i,
         .is_measured = is_measured,
         .knots = knots,
         .shape = curve_shape(knots.scores())});
    if (!variable.is_resonance_mass) continue;
    // A Breit-Wigner's quartiles lie a half width from its pole.
    const EmpiricalDistribution masses(truth[i], all_rows(weights));
    const double half_width = (masses.quantile(0.75) - masses.quantile(0.25)) / 2;
    if (!(half_width > 0)) continue;
    add({.kind = Term::Kind::pole,
         .name = "the pole of " + variable.name,
         .variable = i,
         .is_measured = is_measured,
         .mass = masses.quantile(0.5),
         .half_width = half_width});
  }
  if (terms_.size() == 1) throw InputError("the truth is the same in nearly all simulated events");
}

void Terms::add(Term term) {
  term.offset = coefficients();
  terms_.push_back(std::move(term));
}

Reweighting Terms::none() const {
  return {std::vector<double>(terms_.size()), std::vector<double>(coefficients())};
}

TermPlaces Terms::place(const Table& truth) const {
  TermPlaces placed{truth[0].size(), std::vector<Places>(terms_.size())};
  for (std::size_t t = 0; t < terms_.size(); ++t) {
    const Term& term = terms_[t];
    const auto& values = truth[term.variable];
    if (term.kind == Term::Kind::curve) placed.places[t] = term.knots.place(values);
    if (term.kind != Term::Kind::pole) continue;
    std::ranges::transform(values, std::back_inserter(placed.places[t]), [&](double mass) {
      return std::isfinite(mass) ? static_cast<float>((mass - term.mass) / term.half_width) : NAN;
    });
  }
  return placed;
}

std::vector<double> Terms::weights(const Reweighting& reweighting, const TermPlaces& truth) const {
  std::vector<double> weights(truth.events, reweighting.coefficients[0]);
  const auto for_each_in_use = [&](Term::Kind kind, const auto& apply) {
    for (std::size_t t = 0; t < terms_.size(); ++t) {
      if (terms_[t].kind != kind || reweighting.scales[t] == 0) continue;
      apply(terms_[t], truth.places[t],
            std::span(reweighting.coefficients).subspan(terms_[t].offset, terms_[t].size()));
    }
  };
  for_each_in_use(Term::Kind::curve, [&](const Term& term, const Places& places, auto own) {
    add_spline(places, product(term.shape, own), weights);
  });
  for (double& weight : weights) weight = std::exp(weight);
  for_each_in_use(Term::Kind::pole, [&](const Term&, const Places& places, auto own) {
    for (std::size_t e = 0; e < places.size(); ++e) {
      const double t = places[e], moved = t - own[0];
      if (!std::isnan(t)) weights[e] *= (1 + t * t) / (1 + moved * moved);
    }
  });
  return weights;
}

Reweighting Terms::distorted(Reweighting reweighting, Random random) const {
  for (std::size_t t = 0; t < terms_.size(); ++t) {
    if (!terms_[t].is_measured) continue;
    reweighting.scales[t] = std::max(reweighting.scales[t], usual_scale);
    for (std::size_t i = 0; i < terms_[t].size(); ++i) {
      reweighting.coefficients[terms_[t].offset + i] += usual_scale * random.normal();
    }
  }
  return reweighting;
}

std::vector<float> Terms::network_inputs(const TermPlaces& truth) const {
  const std::size_t width = std::ranges::count(terms_, Term::Kind::curve, &Term::kind);
  std::vector<float> inputs(truth.events * width);
  std::size_t column = 0;
  for (std::size_t t = 0; t < terms_.size(); ++t) {
    if (terms_[t].kind != Term::Kind::curve) continue;
    const float middle = static_cast<float>(terms_[t].size() - 1) / 2;
    for (std::size_t e = 0; e < truth.events; ++e) {
      const float place = truth.places[t][e];
      inputs[e * width + column] = std::isnan(place) ? 0 : (place - middle) / 2;
    }
    ++column;
  }
  return inputs;
}

}  // namespace unsmear
