#include "unsmear/xsec/adapt_model.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/bytes.hpp"
#include "unsmear/learn/defaults.hpp"
#include "unsmear/learn/density_ratio.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/stats/binning.hpp"
#include "unsmear/stats/closure.hpp"
#include "unsmear/unfold/sampling.hpp"
#include "unsmear/xsec/reco_agreement.hpp"
#include "unsmear/xsec/refit.hpp"
#include "unsmear/xsec/stages.hpp"
#include "unsmear/xsec/summaries.hpp"

namespace unsmear {
namespace {

constexpr std::size_t samples_of_event = 4;
constexpr double most_unfolded = 50'000;
constexpr std::size_t display_bins = 40, closure_bins = 20;
/// Weights are taken up where chance gives their significance once in a thousand times, and a
/// classifier's only if they vary by more than this share.
constexpr double least_significance = 3.1, least_spread = 0.03;
constexpr double few_events = 1000;

/// Truth variables, with a weight for each row.
struct WeightedTable {
  Table table;
  std::vector<double> weights;
  Indices events;  ///< Of unfolded ones, those that took part.
};

/// Of many events, light ones take part with a probability in proportion to their weight, and then
/// stand for the others.
WeightedTable unfolded(const Model& model, const Variables& variables, std::span<const double> rows,
                       std::span<const double> weights, std::uint64_t seed) {
  double gross = 0;
  for (const double weight : weights) gross += std::abs(weight);
  const double least =
      static_cast<double>(weights.size()) > most_unfolded ? gross / most_unfolded : 0;
  const std::size_t width = model.reco_side().width();
  RecoSample taken;
  Indices events;
  for (std::size_t e = 0; e < weights.size(); ++e) {
    if (std::abs(weights[e]) <= least * Random(~seed).keyed(e).uniform()) continue;
    std::ranges::copy(rows.subspan(e * width, width), std::back_inserter(taken.rows));
    events.push_back(e);
    taken.weights.push_back(std::copysign(std::max(std::abs(weights[e]), least), weights[e]));
  }
  std::vector<std::uint8_t> flags(taken.weights.size());
  RecoProfile unused(model.content().coordinates.conditions.size());
  const auto samples =
      sample_in_parallel(model, taken.rows, taken.weights, {samples_of_event, seed}, flags, unused);
  WeightedTable result{variables.of_truth(samples).table, {}, std::move(events)};
  for (const double weight : taken.weights) {
    result.weights.insert(result.weights.end(), samples_of_event, weight);
  }
  return result;
}

/// The weight at or below each distinct finite value, as a share of all of them.
std::vector<std::pair<double, double>> cumulative(const WeightedTable& sample,
                                                  std::size_t variable) {
  std::vector<std::pair<double, double>> points;
  for (std::size_t e = 0; e < sample.weights.size(); ++e) {
    const double value = sample.table[variable][e];
    if (std::isfinite(value)) points.emplace_back(value, sample.weights[e]);
  }
  std::sort(points.begin(), points.end());
  for (std::size_t i = 1; i < points.size(); ++i) points[i].second += points[i - 1].second;
  for (auto& point : points) point.second /= points.back().second;
  return points;
}

double median(const WeightedTable& sample, std::size_t variable) {
  const auto points = cumulative(sample, variable);
  const auto half = std::ranges::find_if(points, [](auto point) { return point.second >= 0.5; });
  return half != points.end() ? half->first : NAN;
}

/// The shares of the whole weight in the bins; the last is closed.
std::vector<double> shares(const WeightedTable& sample, std::size_t variable,
                           std::span<const double> edges) {
  const double total = sum_of(sample.weights);
  std::vector<double> all(edges.size() - 1);
  for (std::size_t e = 0; e < sample.weights.size(); ++e) {
    const double value = sample.table[variable][e];
    if (!(value >= edges.front() && value <= edges.back())) continue;
    all[std::upper_bound(edges.begin(), edges.end() - 1, value) - edges.begin() - 1] +=
        sample.weights[e] / total;
  }
  return all;
}

/// How far the `unfolded` simulation is from its `truth`, in bins of equal population.
std::vector<Estimate> closure_deviations(std::span<const double> truth,
                                         const WeightedTable& unfolded, std::size_t variable) {
  std::vector<double> values, weights;
  for (const auto event : unfolded.events) {
    values.push_back(truth[event]);
    weights.push_back(unfolded.weights[weights.size() * samples_of_event]);
  }
  const RankedSamples posterior(values, unfolded.table[variable], samples_of_event);
  const auto rows = all_rows(weights);
  const auto cuts = equal_population_cuts({posterior.truth(), rows}, closure_bins);
  return closure(posterior, rows, cuts).deviations;
}

/// A row for each event, with about its normal score on each of the basis's axes.
std::vector<float> axis_inputs(const Basis& basis, const Table& values) {
  const auto placed = basis.place(values, {});
  std::vector<float> inputs;
  for (std::size_t e = 0; e < placed.events; ++e) {
    for (std::size_t i = 0; const auto& axis : basis.axes().all()) {
      inputs.push_back(static_cast<float>(
          spline_at(placed.places[e * basis.width() + i++], axis.knots.scores())));
    }
  }
  return inputs;
}

/// A classifier's inputs, with every fourth event held out.
struct SplitInputs {
  SplitInputs(const Basis& basis, const WeightedTable& sample) {
    const auto all = axis_inputs(basis, sample.table);
    const std::size_t width = all.size() / sample.weights.size();
    for (std::size_t row = 0; row < sample.weights.size(); ++row) {
      const std::size_t part = row / samples_of_event % 4 == 3 ? 1 : 0;
      std::copy_n(&all[row * width], width, std::back_inserter(inputs[part]));
      weights[part].push_back(sample.weights[row]);
    }
  }

  [[nodiscard]] WeightedInputs training() const { return {inputs[0], weights[0]}; }

  /// An event's samples count as one.
  [[nodiscard]] Estimate held_out_mean_log(const DensityRatio& ratio) const {
    const auto ratios = ratio(inputs[1]);
    std::vector<double> means(ratios.size() / samples_of_event), own(means.size());
    for (std::size_t row = 0; row < ratios.size(); ++row) {
      means[row / samples_of_event] += std::log(ratios[row]) / samples_of_event;
      own[row / samples_of_event] = weights[1][row];
    }
    return weighted_mean(means, all_rows(own));
  }

  std::array<std::vector<float>, 2> inputs;
  std::array<std::vector<double>, 2> weights;
};

class Adapter {
 public:
  Adapter(const Model& model, const PairedSample& simulation, const RecoSample& data,
          const FitOptions& options)
      : given_(model),
        simulation_(simulation),
        data_(data),
        stages_(options),
        options_(without_checkpoints(options)),
        variables_(model.content().analysis, model.content().coordinates),
        truth_{variables_.of_truth(simulation.truth_rows).table, simulation.weights},
        basis_(variables_.basis({truth_.table, {}, truth_.weights}, 0)) {}

  AdaptedModel run(Model& model, const AdaptSettings& settings) {
    try {
      return iterate(model, settings);
    } catch (const Cancelled&) {
      if (!stages_.has_saved()) throw;
      throw Cancelled("interrupted; the same command with --resume goes on from here");
    }
  }

 private:
  AdaptedModel iterate(Model& model, const AdaptSettings& settings) {
    bool differs = false;
    unpack(stages_.next([&] { return fit_directly(); }), differs, factors_, result_.adaptation,
           reweighted_, simulated_conditions_, data_conditions_);
    differs = differs || settings.has_other_prior || has_other_profile();
    const auto before = unfold_data(given_);
    auto after = before;
    std::optional<Refit> refit;
    WeightedTable closure;
    for (bool is_stale = differs; true; is_stale = true) {
      if (is_stale) {
        model = Model::parse(stages_.next([&] {
          if (!refit) refit.emplace(given_, simulation_, simulated_conditions_, options_);
          return (*refit)(factors_, [&](const Model& own) { return misfit(own); }).serialise();
        }));
        result_.is_changed = true;
        after = unfold_data(model);
      }
      closure = unfold_simulation(model);
      const auto ratio = classify(after, closure);
      const auto& round = result_.rounds.back();
      if (!(round.significance > least_significance && round.spread > least_spread)) break;
      if (result_.rounds.size() > settings.most_iterations) {
        result_.adaptation.convergence.is_converged = false;
        break;
      }
      factors_ = times(std::move(factors_), ratio(axis_inputs(basis_, truth_.table)));
    }
    describe(before, after, closure);
    return result_;
  }

  [[nodiscard]] std::vector<double> weights() const { return times(factors_, simulation_.weights); }

  [[nodiscard]] WeightedTable unfold_data(const Model& model) const {
    return unfolded(model, variables_, data_.rows, data_.weights, options_.training.seed);
  }

  [[nodiscard]] WeightedTable unfold_simulation(const Model& model) const {
    return unfolded(model, variables_, simulation_.reco_rows, weights(),
                    options_.training.seed + 1);
  }

  /// By how much the worst bin of the unfolded simulation is surely off, beyond the tolerance.
  [[nodiscard]] double misfit(const Model& model) const {
    const auto closure = unfold_simulation(model);
    double worst = 0;
    for (std::size_t i = 0; i < variables_.first_angle(); ++i) {
      for (const auto& [value, error] : closure_deviations(truth_.table[i], closure, i))
        worst = std::max(worst, std::abs(value) - 2.5 * error);
    }
    return worst - AdaptedModel::closure_tolerance;
  }

  /// Packs whether more than the rate differs, and then what `iterate` keeps of the fit.
  [[nodiscard]] std::string fit_directly() const {
    const RecoRows simulated{simulation_.reco_rows, simulation_.weights},
        observed{data_.rows, data_.weights};
    const Summaries summaries({given_.content().coordinates, &given_, variables_}, simulated,
                              truth_.table, observed, options_);
    const auto simulation = summaries.see(simulated), data = summaries.see(observed);
    const auto truth = basis_.place(truth_.table, {});
    const Comparison comparison{{SelectedEvents{&data.placed, data_.weights}},
                                {},
                                {&simulation.placed, simulation_.weights},
                                &truth};
    const WeightFit fit({basis_, summaries.basis()}, comparison, {}, options_.monitor);
    const bool differs = fit.summary().significance > least_significance;
    Indices reweighted;
    for (const auto& change : fit.changes()) {
      using enum Basis::Group::Kind;
      const auto kind = change.group->kind;
      if (kind == pole || kind == peak || kind == slope || kind == curve)
        reweighted.push_back(change.group->variable);
    }
    // Weights that only follow the noise would make the model worse.
    const auto factors = differs ? weight_factors(basis_, truth, fit.coefficients())
                                 : std::vector(truth.events, std::exp(fit.coefficients()[0]));
    return pack(differs, factors, adaptation_of(fit, fit.misfit(comparison)), reweighted,
                simulation.conditions, data.conditions);
  }

  /// Whether the model was trained on another distribution than this simulation's.
  [[nodiscard]] bool has_other_profile() const {
    auto profile = given_.content().profile.blank();
    const std::size_t width = profile.conditions();
    for (std::size_t e = 0; e < simulation_.weights.size(); ++e)
      profile.add({&simulated_conditions_[e * width], width}, simulation_.weights[e]);
    return !sampling_warnings(given_, {}, profile).empty();
  }

  /// Adds a round. For small weights, the two means of log w differ by its variance.
  DensityRatio classify(const WeightedTable& data, const WeightedTable& simulation) {
    const SplitInputs numerator(basis_, data), denominator(basis_, simulation);
    FitOptions options = options_;
    options.stage = "comparing data and simulation";
    options.rows_per_event = samples_of_event;
    DensityRatio ratio(numerator.training(), denominator.training(), options);
    const auto high = numerator.held_out_mean_log(ratio),
               low = denominator.held_out_mean_log(ratio);
    const double gap = high.value - low.value, error = std::hypot(high.error, low.error);
    auto& round =
        result_.rounds.emplace_back(error > 0 ? gap / error : 0.0, std::sqrt(std::max(gap, 0.0)));
    for (std::size_t i = 0; i < data.table.size(); ++i) round.medians.push_back(median(data, i));
    return ratio;
  }

  void describe(const WeightedTable& before, const WeightedTable& after,
                const WeightedTable& closure) {
    const WeightedTable reweighted{truth_.table, weights()};
    auto& adaptation = result_.adaptation;
    adaptation.effective_events = effective_events(reweighted.weights);
    ConditionRows data, unweighted, weighted;
    data.add(data_conditions_, data_.weights);
    unweighted.add(simulated_conditions_, simulation_.weights);
    weighted.add(simulated_conditions_, reweighted.weights);
    compare_reco(given_.content().coordinates, data, unweighted, weighted, options_, adaptation);
    if (result_.is_changed && adaptation.effective_events < few_events) {
      options_.monitor.warn(
          formatted("the reweighted simulation is worth only {:.0f} events; simulate nearer to "
                    "the data, train on that, and adapt again",
                    adaptation.effective_events));
    }

    const bool card_has_none =
        std::ranges::none_of(variables_.all(), &Variables::Variable::from_card);
    for (std::size_t i = 0; i < variables_.first_angle(); ++i) {
      const auto& variable = variables_.all()[i];
      const EmpiricalDistribution main(truth_.table[i], all_rows(reweighted.weights)),
          other(truth_.table[i], all_rows(truth_.weights));

      AdaptedModel::Observable own{
          variable.name, variable.expression, variable.unit,
          variable.from_card || card_has_none || std::ranges::count(reweighted_, i) > 0,
          main.empty() ? std::vector{0.0, 1.0} : display_edges(main, {&other, 1}, display_bins)};
      const auto distribution = [&](const WeightedTable& sample) {
        return AdaptedModel::Distribution{median(sample, i), shares(sample, i, own.edges)};
      };
      own.simulated = distribution(truth_);
      own.reweighted = distribution(reweighted);
      own.before = distribution(before);
      own.after = distribution(after);
      own.closure = distribution(closure);
      // The margin keeps a constant's rounding errors on one side.
      const double cut = own.reweighted.median + 1e-6 * std::abs(own.reweighted.median);
      const std::array<double, 2> lower{-INFINITY, cut};
      own.misplaced = shares(closure, i, lower)[0] - shares(reweighted, i, lower)[0];
      own.deviations = closure_deviations(truth_.table[i], closure, i);
      result_.observables.push_back(std::move(own));
    }
    judge(result_);
  }

  const Model given_;
  const PairedSample& simulation_;
  const RecoSample& data_;
  Stages stages_;
  FitOptions options_;
  Variables variables_;
  WeightedTable truth_;
  Basis basis_;
  std::vector<float> simulated_conditions_, data_conditions_;
  std::vector<double> factors_;  ///< w(truth) of each simulated event.
  Indices reweighted_;           ///< The variables that differ in the data.
  AdaptedModel result_;
};

}  // namespace

AdaptedModel adapt_model(Model& model, const PairedSample& simulation, const RecoSample& data,
                         const AdaptSettings& settings, const FitOptions& options) {
  constexpr double fewest_events = 100;
  for (const auto& [name, weights] :
       {std::pair{"data", &data.weights}, {"simulation", &simulation.weights}}) {
    const double events = effective_events(all_rows(*weights));
    if (events < fewest_events) {
      throw InputError("the {}'s usable events are worth {:.0f} unweighted ones; adapting needs {}",
                       name, events, fewest_events);
    }
  }
  return Adapter(model, simulation, data, options).run(model, settings);
}

}  // namespace unsmear
