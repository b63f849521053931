#include "unsmear/xsec/adapt_model.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "unsmear/base/bytes.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/stats/binning.hpp"
#include "unsmear/stats/closure.hpp"
#include "unsmear/train/defaults.hpp"
#include "unsmear/train/density_ratio.hpp"
#include "unsmear/unfold/sampling.hpp"
#include "unsmear/xsec/reco_agreement.hpp"
#include "unsmear/xsec/refit.hpp"
#include "unsmear/xsec/summaries.hpp"

namespace unsmear {
namespace {

constexpr std::size_t samples_of_event = 4;
constexpr double max_unfolded = 50'000;
constexpr std::size_t display_bins = 40, closure_bins = 20;
/// Weights are taken up where chance gives their significance once in a thousand times, and a
/// classifier's only if they vary by more than this share.
constexpr double min_significance = 3.1, min_spread = 0.03;
constexpr double few_events = 1000;

/// The results of the long steps, which come in the same order in every run. They are saved as a
/// trainer's checkpoint is, in a tensor that holds their size in bytes and then those bytes.
class SavedSteps {
 public:
  explicit SavedSteps(const FitOptions& options) : save_(options.save_checkpoint) {
    if (!options.resume) return;
    const auto& words = options.resume->get<std::int64_t>("stages");
    require_intact(!words.empty() && static_cast<std::size_t>(words[0]) <= 8 * (words.size() - 1));
    unpack({reinterpret_cast<const char*>(words.data() + 1), static_cast<std::size_t>(words[0])},
           results_);
  }

  /// Returns the next step's result: the saved one, or else that of `make`, which is then saved.
  std::string next(const std::function<std::string()>& make) {
    if (done_ < results_.size()) return results_[done_++];
    results_.push_back(make());
    if (save_) {
      const auto bytes = pack(results_);
      std::vector<std::int64_t> words(2 + bytes.size() / 8);
      words[0] = std::ssize(bytes);
      std::memcpy(&words[1], bytes.data(), bytes.size());
      TensorFile state;
      state.put("stages", std::move(words));
      save_(state);
    }
    return results_[done_++];
  }

  [[nodiscard]] bool has_saved() const { return save_ && !results_.empty(); }

 private:
  std::function<void(const TensorFile&)> save_;
  std::vector<std::string> results_;
  std::size_t done_ = 0;
};

/// Truth variables, with a weight for each row.
struct WeightedTable {
  Table table;
  std::vector<double> weights;
  Indices events;  ///< For unfolded events: the numbers of those that took part.

  [[nodiscard]] double median(std::size_t variable) const {
    return EmpiricalDistribution(table[variable], all_rows(weights), NegativeWeights::with_sign)
        .quantile(0.5);
  }
};

/// Unfolds the events. If there are many, light ones take part with a probability in proportion to
/// their weight, and then stand for the others.
WeightedTable unfolded(const Model& model, const Variables& variables, const EventTable& reco,
                       std::span<const double> weights, std::uint64_t seed) {
  double gross = 0;
  for (const double weight : weights) gross += std::abs(weight);
  const double min_weight =
      static_cast<double>(weights.size()) > max_unfolded ? gross / max_unfolded : 0;
  std::vector<double> kept;
  Indices events;
  for (std::size_t e = 0; e < weights.size(); ++e) {
    if (std::abs(weights[e]) <= min_weight * Random(~seed).keyed(e).uniform()) continue;
    events.push_back(e);
    kept.push_back(std::copysign(std::max(std::abs(weights[e]), min_weight), weights[e]));
  }
  std::vector<std::uint8_t> flags(kept.size());
  const auto samples =
      sample_in_parallel(model, reco.take(events).values, {samples_of_event, seed}, flags);
  WeightedTable result{variables.of_truth(samples).table, {}, std::move(events)};
  for (const double weight : kept) {
    result.weights.insert(result.weights.end(), samples_of_event, weight);
  }
  return result;
}

/// Returns the shares of the whole weight in the bins; the last is closed.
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

/// Returns how far the `unfolded` simulation is from its `truth`, in bins of equal population.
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

/// Returns a row for each event, with about its normal score on each of the basis's axes.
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

/// Returns a classifier's training rows, and then those of every fourth event, which is held out.
std::array<InputRows, 2> split_inputs(const Basis& basis, const WeightedTable& sample) {
  const auto all = axis_inputs(basis, sample.table);
  const auto is_held_out = [](std::size_t row) { return row / samples_of_event % 4 == 3; };
  return {InputRows::where({all, sample.weights}, std::not_fn(is_held_out)),
          InputRows::where({all, sample.weights}, is_held_out)};
}

/// Returns the mean of log(ratio). An event's samples count as one in its error.
Estimate mean_log_of_samples(const DensityRatio& ratio, const InputRows& rows) {
  const auto ratios = ratio(rows.inputs);
  std::vector<double> means(ratios.size() / samples_of_event), own(means.size());
  for (std::size_t row = 0; row < ratios.size(); ++row) {
    means[row / samples_of_event] += std::log(ratios[row]) / samples_of_event;
    own[row / samples_of_event] = rows.weights[row];
  }
  return weighted_mean(means, all_rows(own));
}

class Adapter {
 public:
  Adapter(const Model& model, const Dataset& simulation, const Dataset& data,
          const FitOptions& options)
      : given_(model),
        simulation_(simulation),
        data_(data),
        steps_(options),
        options_(without_checkpoints(options)),
        variables_(model.parts().analysis, model.parts().coordinates),
        truth_{variables_.of_truth(simulation.truth.values).table, simulation.weights},
        basis_(variables_.basis({truth_.table, {}, truth_.weights}, 0)) {}

  AdaptedModel run(Model& model, const AdaptSettings& settings) {
    try {
      return iterate(model, settings);
    } catch (const Cancelled&) {
      if (!steps_.has_saved()) throw;
      throw Cancelled("interrupted; the same command with --resume goes on from here");
    }
  }

 private:
  AdaptedModel iterate(Model& model, const AdaptSettings& settings) {
    bool differs = false;
    unpack(steps_.next([&] { return fit_directly(); }), differs, factors_, result_.adaptation,
           reweighted_, simulated_conditions_, data_conditions_);
    differs = differs || settings.has_other_prior || has_other_profile();
    const auto before = unfold_data(given_);
    auto after = before;
    std::optional<Refit> refit;
    WeightedTable closure;
    for (bool is_stale = differs; true; is_stale = true) {
      if (is_stale) {
        model = Model::parse(steps_.next([&] {
          if (!refit) refit.emplace(given_, simulation_, simulated_conditions_, options_);
          return (*refit)(factors_, [&](const Model& own) { return misfit(own); }).serialise();
        }));
        result_.is_changed = true;
        after = unfold_data(model);
      }
      closure = unfold_simulation(model);
      const auto ratio = classify(after, closure);
      const auto& round = result_.rounds.back();
      if (!(round.significance > min_significance && round.spread > min_spread)) break;
      if (result_.rounds.size() > settings.max_iterations) {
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
    return unfolded(model, variables_, data_.reco, data_.weights, options_.training.seed);
  }

  [[nodiscard]] WeightedTable unfold_simulation(const Model& model) const {
    return unfolded(model, variables_, simulation_.reco, weights(), options_.training.seed + 1);
  }

  /// Returns by how much the worst bin of the unfolded simulation is surely off, beyond the
  /// tolerance.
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
    const Summaries summaries({given_.parts().coordinates, &given_, variables_},
                              {simulation_.reco, simulation_.weights}, truth_.table,
                              {data_.reco, data_.weights}, options_);
    const auto simulation = summaries.see(simulation_.reco), data = summaries.see(data_.reco);
    const auto truth = basis_.place(truth_.table, {});
    const Comparison comparison{{SelectedEvents{&data.placed, data_.weights}},
                                {},
                                {&simulation.placed, simulation_.weights},
                                &truth};
    const WeightFit fit({basis_, summaries.basis()}, comparison, {}, options_.monitor);
    const bool differs = fit.summary().significance > min_significance;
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

  /// Returns whether the model was trained on another distribution than this simulation's.
  [[nodiscard]] bool has_other_profile() const {
    auto profile = given_.parts().profile.blank();
    const std::size_t width = profile.conditions();
    for (std::size_t e = 0; e < simulation_.weights.size(); ++e)
      profile.add({&simulated_conditions_[e * width], width}, simulation_.weights[e]);
    return !sampling_findings(given_, {}, profile).empty();
  }

  /// Adds a round. For small weights, the two means of log w differ by its variance.
  DensityRatio classify(const WeightedTable& data, const WeightedTable& simulation) {
    const auto numerator = split_inputs(basis_, data),
               denominator = split_inputs(basis_, simulation);
    FitOptions options = options_;
    options.stage = "comparing data and simulation";
    options.rows_per_event = samples_of_event;
    DensityRatio ratio(numerator[0], denominator[0], options);
    const auto high = mean_log_of_samples(ratio, numerator[1]),
               low = mean_log_of_samples(ratio, denominator[1]);
    const double gap = high.value - low.value, error = std::hypot(high.error, low.error);
    auto& round =
        result_.rounds.emplace_back(error > 0 ? gap / error : 0.0, std::sqrt(std::max(gap, 0.0)));
    for (std::size_t i = 0; i < data.table.size(); ++i) round.medians.push_back(data.median(i));
    return ratio;
  }

  void describe(const WeightedTable& before, const WeightedTable& after,
                const WeightedTable& closure) {
    const WeightedTable reweighted{truth_.table, weights()};
    auto& adaptation = result_.adaptation;
    adaptation.effective_events = effective_events(reweighted.weights);
    InputRows data, unweighted, weighted;
    data.add({data_conditions_, data_.weights});
    unweighted.add({simulated_conditions_, simulation_.weights});
    weighted.add({simulated_conditions_, reweighted.weights});
    compare_reco(given_.parts().coordinates, data, unweighted, weighted, options_, adaptation);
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
        return AdaptedModel::Distribution{sample.median(i), shares(sample, i, own.edges)};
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
  const Dataset& simulation_;
  const Dataset& data_;
  SavedSteps steps_;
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

AdaptedModel adapt_model(Model& model, const Dataset& simulation, const Dataset& data,
                         const AdaptSettings& settings, const FitOptions& options) {
  constexpr double min_events = 100;
  for (const auto& [name, weights] :
       {std::pair{"data", &data.weights}, {"simulation", &simulation.weights}}) {
    const double events = effective_events(all_rows(*weights));
    if (events < min_events) {
      throw InputError("the {}'s usable events are worth {:.0f} unweighted ones; adapting needs {}",
                       name, events, min_events);
    }
  }
  return Adapter(model, simulation, data, options).run(model, settings);
}

}  // namespace unsmear
