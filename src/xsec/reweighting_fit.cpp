#include "unsmear/xsec/reweighting_fit.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

// Prior widths. The rate's is as good as flat, and a pole's counts half widths.
constexpr double rate_scale = 1000, pole_scale = 10;
constexpr std::array curve_scales{0.0, 0.07, Terms::usual_scale, 0.6, 2.0};

/// 2 log 100, the evidence that a term needs to be freer than it must be.
constexpr double needed_evidence = 9.2;
/// Each change must gain this much, and a term changes only so often, so that none can cycle.
constexpr double least_gain = 1;
constexpr int most_changes = 4;

/// Steps end at this fall of χ². What a step leaves is far less than what it takes.
constexpr double converged = 0.5;
constexpr int most_steps = 12, most_rounds = 120;

/// The fit near a point, in the coefficients of some terms, with whitened derivatives B and
/// residuals r.
struct Linearised {
  Indices coefficients;
  DenseMatrix curvature;      ///< Bᵀ B.
  std::vector<double> slope;  ///< Bᵀ r, and the pull of the events' own noise.
};

class Fitter {
 public:
  Fitter(const Terms& terms, const RecoComparison& comparison, const ReweightingOptions& options)
      : terms_(terms),
        moments_(terms, comparison),
        adapts_(options.adapt),
        tolerance_(options.tolerance),
        now_(options.start.value_or(terms.none())),
        changes_(terms.all().size()) {
    for (std::size_t t = 0; t < changes_.size(); ++t) {
      now_.scales[t] = std::max(now_.scales[t], least_scale(t));
      owners_.resize(owners_.size() + terms.all()[t].size(), t);
    }
    truth_ = comparison.truth;
    match_rate();
  }

  ReweightingFit run(bool is_cold, const Monitor& monitor) {
    weigh();
    record("the simulation as it is");
    // Where two poles are off, the first search is misled by the other.
    for (int sweep = 0; is_cold && sweep < 2; ++sweep) {
      for (const auto t : in_use()) {
        if (terms_.all()[t].kind == Term::Kind::pole) search_pole(t);
      }
    }
    std::string change = in_use().size() > 1 ? "fit the measured observables" : "";
    convergence_.is_converged = false;
    for (int round = 1; round <= most_rounds; ++round) {
      monitor.stop_if_cancelled();
      const bool is_settled = descend() < tolerance_ * std::max(1.0, 1e-3 * chi2(now_));
      if (is_settled || round % 4 == 0) {
        if (!change.empty()) record(std::exchange(change, ""));
        if (adapts_) change = change_best_term();
        if (change.empty() && is_settled) {
          convergence_.is_converged = true;
          break;
        }
      }
      weigh();
    }
    convergence_.moments = moments_.size();
    return {now_, convergence_};
  }

 private:
  [[nodiscard]] double least_scale(std::size_t t) const {
    const Term& term = terms_.all()[t];
    if (term.kind == Term::Kind::rate) return rate_scale;
    if (!adapts_ || !term.is_measured) return 0;
    return term.kind == Term::Kind::pole ? pole_scale : Terms::usual_scale;
  }

  /// A moved peak has very uneven weights in its mass, whose noise a curve in that mass can follow.
  /// So the curve must gain more than usual. Its pole comes right after it.
  [[nodiscard]] double price(std::size_t t) const {
    const auto& all = terms_.all();
    const bool is_moved = t + 1 < all.size() && all[t + 1].kind == Term::Kind::pole &&
                          now_.scales[t + 1] > 0 &&
                          std::abs(now_.coefficients[all[t + 1].offset]) > 1;
    return (is_moved ? 5 : 1) * needed_evidence;
  }

  [[nodiscard]] Indices in_use() const {
    Indices terms;
    for (std::size_t t = 0; t < now_.scales.size(); ++t) {
      if (now_.scales[t] > 0) terms.push_back(t);
    }
    return terms;
  }

  [[nodiscard]] std::vector<double> expected(const Reweighting& reweighting) const {
    return moments_.expected(terms_.weights(reweighting, *truth_));
  }

  void match_rate() {
    const double total = sum_of(expected(now_));
    if (!(total > 0)) throw InputError("the simulation's weights do not add up to more than 0");
    now_.coefficients[0] += std::log(moments_.signal_events() / total);
  }

  void weigh() {
    const auto factors = terms_.weights(now_, *truth_);
    metric_.emplace(moments_.covariance(factors));
    noise_ = moments_.own_noise(now_, factors, metric_->inverse());
  }

  [[nodiscard]] std::vector<double> residuals(std::span<const double> events) const {
    return metric_->whiten(
        minus(minus(moments_.signal(), moments_.predicted(events)), noise_.shift));
  }

  [[nodiscard]] double chi2(const Reweighting& reweighting) const {
    const auto gaps = residuals(expected(reweighting));
    return dot(gaps, gaps);
  }

  [[nodiscard]] double objective(const Reweighting& reweighting) const {
    double sum = chi2(reweighting) - 2 * dot(noise_.pull, reweighting.coefficients);
    for (std::size_t i = 0; i < owners_.size(); ++i) {
      const double scale = reweighting.scales[owners_[i]];
      if (scale > 0) sum += std::pow(reweighting.coefficients[i] / scale, 2);
    }
    return sum;
  }

  void record(std::string change) {
    const auto gaps = plus(residuals(expected(now_)), metric_->whiten(noise_.shift));
    convergence_.steps.push_back({std::move(change), dot(gaps, gaps)});
  }

  [[nodiscard]] Linearised linearise(const Indices& terms) const {
    const auto events = expected(now_);
    const DenseMatrix b = metric_->whiten(moments_.derivatives(now_, events, terms));
    const auto gaps = residuals(events);
    Linearised fit{{}, gram(b), std::vector<double>(b.columns)};
    for (std::size_t i = 0; i < owners_.size(); ++i) {
      if (std::ranges::binary_search(terms, owners_[i])) fit.coefficients.push_back(i);
    }
    for (std::size_t i = 0; i < b.columns; ++i) fit.slope[i] = noise_.pull[fit.coefficients[i]];
    for (std::size_t row = 0; row < b.rows; ++row) {
      for (std::size_t i = 0; i < b.columns; ++i) fit.slope[i] += b(row, i) * gaps[row];
    }
    return fit;
  }

  /// Minimises with the covariance held fixed. Returns the fall that the first step expected.
  double descend() {
    double first_fall = 0, value = objective(now_);
    for (int step = 0; step < most_steps; ++step) {
      auto fit = linearise(in_use());
      for (std::size_t i = 0; i < fit.slope.size(); ++i) {
        const double precision = std::pow(now_.scales[owners_[fit.coefficients[i]]], -2);
        fit.curvature(i, i) += precision;
        fit.slope[i] -= precision * now_.coefficients[fit.coefficients[i]];
      }
      const auto move = Cholesky(fit.curvature).solve(fit.slope);
      const double fall = dot(move, fit.slope), before = value;
      if (step == 0) first_fall = fall;
      for (int halvings = 0; halvings < 16 && value == before; ++halvings) {
        Reweighting tried = now_;
        for (std::size_t i = 0; i < move.size(); ++i) {
          tried.coefficients[fit.coefficients[i]] += std::ldexp(move[i], -halvings);
        }
        if (const double reached = objective(tried); reached < value) {
          now_ = std::move(tried);
          value = reached;
        }
      }
      if (before - value < converged) break;
    }
    return first_fall;
  }

  /// A peak that is many widths away has no slope towards it, so this tries a grid.
  void search_pole(std::size_t t) {
    const std::size_t index = terms_.all()[t].offset;
    Reweighting best = now_;
    double lowest = chi2(now_);
    for (const double distance : {1.0, 2.0, 3.0, 4.5, 6.0, 8.0, 10.0, 13.0, 16.0, 20.0, 25.0}) {
      for (const double shift : {-distance, distance}) {
        now_.coefficients[index] = shift;
        match_rate();
        if (const double value = chi2(now_); value < lowest) {
          best = now_;
          lowest = value;
        }
      }
    }
    now_ = best;
    weigh();
  }

  /// 2 log p(data | scales) of the linearised fit up to a constant, less the price of free terms.
  /// With H = Bᵀ B + diag(scale⁻²), it is pullᵀ H⁻¹ pull − log det H − Σ log scale².
  [[nodiscard]] double evidence(const Linearised& fit, std::span<const double> pull,
                                std::span<const double> scales) const {
    Indices used;
    std::vector<double> own;
    for (std::size_t i = 0; i < owners_.size(); ++i) {
      if (scales[owners_[i]] == 0) continue;
      used.push_back(i);
      own.push_back(pull[i]);
    }
    DenseMatrix curvature = fit.curvature.part(used);
    double sum = 0;
    for (std::size_t i = 0; i < used.size(); ++i) {
      const double scale = scales[owners_[used[i]]];
      curvature(i, i) += 1 / (scale * scale);
      sum -= 2 * std::log(scale);
    }
    for (std::size_t t = 0; t < scales.size(); ++t) {
      if (scales[t] > least_scale(t)) sum -= price(t);
    }
    const Cholesky factor(curvature);
    own = factor.whiten(std::move(own));
    return sum + dot(own, own) - factor.log_determinant();
  }

  /// Gives one term the prior that gains most, and says so. Empty where none gains.
  std::string change_best_term() {
    Indices all(now_.scales.size());
    std::iota(all.begin(), all.end(), 0);
    const auto fit = linearise(all);
    const auto pull = plus(product(fit.curvature, now_.coefficients), fit.slope);
    const double present = evidence(fit, pull, now_.scales);

    struct Change {
      bool is_pole = false;
      double gain = 0;
      std::size_t term = 0;
      double scale = 0;
    } best;
    for (std::size_t t = 1; t < all.size(); ++t) {
      const bool is_pole = terms_.all()[t].kind == Term::Kind::pole;
      const std::array pole_scales{0.0, pole_scale};
      auto scales = now_.scales;
      for (const double scale : is_pole ? std::span<const double>(pole_scales) : curve_scales) {
        if (scale < least_scale(t) || scale == now_.scales[t] || changes_[t] == most_changes)
          continue;
        scales[t] = scale;
        const double gain = evidence(fit, pull, scales) - present;
        // Poles go first: a curve would mimic a moved peak's mean, but not its shape.
        if (gain > least_gain && std::pair(is_pole, gain) > std::pair(best.is_pole, best.gain)) {
          best = {is_pole, gain, t, scale};
        }
      }
    }
    if (best.term == 0) return "";

    const Term& term = terms_.all()[best.term];
    const double before = std::exchange(now_.scales[best.term], best.scale);
    ++changes_[best.term];
    if (best.scale == 0) {
      std::fill_n(&now_.coefficients[term.offset], term.size(), 0.0);
      match_rate();
      return "drop " + term.name;
    }
    if (best.is_pole) search_pole(best.term);
    return (before == 0 ? "free " : best.scale > before ? "loosen " : "tighten ") + term.name;
  }

  const Terms& terms_;
  RecoMoments moments_;
  const TermPlaces* truth_;
  bool adapts_;
  double tolerance_;
  Reweighting now_;
  Indices owners_;  ///< Each coefficient's term.
  std::vector<int> changes_;
  std::optional<Cholesky> metric_;
  RecoMoments::OwnNoise noise_;
  Convergence convergence_;
};

}  // namespace

ReweightingFit fit_reweighting(const Terms& terms, const RecoComparison& comparison,
                               const ReweightingOptions& options, const Monitor& monitor) {
  return Fitter(terms, comparison, options).run(!options.start, monitor);
}

}  // namespace unsmear
