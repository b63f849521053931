#include "unsmear/xsec/trials.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/stats/arrays.hpp"
#include "unsmear/xsec/interpretation.hpp"
#include "unsmear/xsec/sources.hpp"

namespace unsmear {
namespace {

using Kind = Trial::Kind;
using Source = CrossSections::Source;

/// Its classifiers make one run too noisy to compare with.
constexpr std::size_t omnifold_runs = 3;

class Combiner {
 public:
  Combiner(const CrossSectionSpec& spec, const std::vector<TrialResult>& results,
           CrossSections& into)
      : spec_(spec), trials_(trials_of(spec)), results_(results), into_(into) {}

  void add_sources() {
    add_spread("data", Source::Kind::statistical, values_of(Kind::data_replica));
    add_spread("simulation", Source::Kind::statistical, values_of(Kind::simulation_replica));
    auto trainings = values_of(Kind::training);
    trainings.push_back(into_.values);
    add_spread("training", Source::Kind::method, trainings);

    std::vector<BinValues> priors;
    std::ranges::transform(
        of(Kind::prior), std::back_inserter(priors),
        [&](const TrialResult& trial) { return plus(into_.values, bias(trial)); });
    add_shifts({"prior", Source::Kind::method, {}, priors});
    if (const auto sides = values_of(Kind::luminosity); !sides.empty())
      into_.sources.push_back(systematic_source(luminosity_source(), into_.values, sides));
    std::ranges::move(
        systematic_sources(spec_.systematics, into_.values, values_of(Kind::variation)),
        std::back_inserter(into_.sources));
  }

  void add_closures() {
    if (!into_.truth.empty()) {
      // The result and the truth of the same events fluctuate together.
      auto covariance = gap_covariance(of(Kind::data_replica));
      covariance += source("simulation");
      add_closure({"pseudo-data", into_.values, into_.truth, covariance, {}, spec_.replicas});
    }
    if (const auto halves = of(Kind::closure); !halves.empty()) {
      add_closure({"the simulation's halves",
                   halves[0].values,
                   halves[0].truth,
                   gap_covariance(halves.subspan(1)),
                   {},
                   spec_.closure_replicas});
    }
  }

  void add_comparisons() {
    const std::size_t tilts = 2 * spec_.observables.size();
    for (std::size_t i = 0; const auto& stress : of(Kind::stress)) {
      into_.stresses.push_back(
          {i < tilts ? spec_.observables[i / 2].name + (i % 2 == 0 ? " tilted up" : " tilted down")
                     : spec_.stresses[i - tilts].name,
           bias(stress)});
      ++i;
    }
    const auto runs = values_of(Kind::omnifold);
    if (runs.empty()) return;
    BinValues mean(into_.values.size());
    for (const auto& run : runs) {
      for (std::size_t i = 0; i < mean.size(); ++i) mean[i] += run[i] / omnifold_runs;
    }
    into_.cross_checks.push_back({"OmniFold", mean, errors_of(covariance_of(runs))});
  }

  /// The simulation does not fluctuate in these, so their intervals are those of the data and the
  /// prior, scaled to each one's truth.
  void add_coverage() {
    const auto experiments = of(Kind::pseudo_experiment);
    if (experiments.size() < 2 || spec_.replicas == 0) return;
    const auto data = source("data"), prior = source("prior");
    const std::size_t size = into_.values.size();
    into_.pseudo_experiments = experiments.size();
    into_.coverage.resize(size);
    std::vector<double> means(experiments.size());
    for (std::size_t k = 0; k < means.size(); ++k) {
      const auto gaps = minus(experiments[k].values, experiments[k].truth);
      for (std::size_t i = 0; i < size; ++i) {
        const double scale = experiments[k].truth[i] / into_.fitted[i];
        if (!(gaps[i] * gaps[i] <= scale * (data(i, i) + scale * prior(i, i)))) continue;
        into_.coverage[i] += 1 / static_cast<double>(means.size());
        means[k] += 1 / static_cast<double>(size);
      }
    }
    into_.coverage_error = weighted_mean(means, all_rows(std::vector(means.size(), 1.0))).error;
  }

 private:
  [[nodiscard]] std::span<const TrialResult> of(Kind kind) const {
    const auto found = std::ranges::equal_range(trials_, kind, {}, &Trial::kind);
    return std::span(results_).subspan(found.begin() - trials_.begin(), found.size());
  }

  [[nodiscard]] std::vector<BinValues> values_of(Kind kind) const {
    std::vector<BinValues> all;
    std::ranges::transform(of(kind), std::back_inserter(all), &TrialResult::values);
    return all;
  }

  /// A trial's relative bias, times the measured spectrum as the fit has smoothed it.
  [[nodiscard]] BinValues bias(const TrialResult& trial) const {
    auto gaps = minus(trial.values, trial.truth);
    for (std::size_t i = 0; i < gaps.size(); ++i) {
      if (trial.truth[i] > 0) gaps[i] *= into_.fitted[i] / trial.truth[i];
    }
    return gaps;
  }

  [[nodiscard]] DenseMatrix nothing() const { return {into_.values.size(), into_.values.size()}; }

  [[nodiscard]] DenseMatrix source(const std::string& name) const {
    const auto found = std::ranges::find(into_.sources, name, &Source::name);
    return found != into_.sources.end() ? found->covariance : nothing();
  }

  [[nodiscard]] DenseMatrix gap_covariance(std::span<const TrialResult> replicas) const {
    std::vector<BinValues> gaps(replicas.size());
    std::ranges::transform(replicas, gaps.begin(),
                           [](const TrialResult& own) { return minus(own.values, own.truth); });
    return gaps.size() > 1 ? covariance_of(gaps) : nothing();
  }

  void add_spread(const std::string& name, Source::Kind kind,
                  const std::vector<BinValues>& replicas) {
    if (replicas.size() > 1)
      into_.sources.push_back({name, kind, covariance_of(replicas), replicas});
  }

  void add_shifts(Source source) {
    if (source.variants.empty()) return;
    auto shifts = source.variants;
    for (auto& shift : shifts) shift = minus(shift, into_.values);
    source.covariance = mean_square_of(shifts);
    into_.sources.push_back(std::move(source));
  }

  void add_closure(CrossSections::Closure closure) {
    closure.covariance = closure.statistical;
    (closure.covariance += source("training")) += source("prior");
    into_.closures.push_back(std::move(closure));
  }

  const CrossSectionSpec& spec_;
  std::vector<Trial> trials_;
  const std::vector<TrialResult>& results_;
  CrossSections& into_;
};

}  // namespace

std::vector<Trial> trials_of(const CrossSectionSpec& spec) {
  const std::pair<Kind, std::size_t> counts[] = {
      {Kind::nominal, 1},
      {Kind::data_replica, spec.replicas},
      {Kind::simulation_replica, spec.replicas},
      {Kind::training, spec.trainings},
      {Kind::prior, spec.priors},
      {Kind::luminosity, spec.luminosity_uncertainty > 0 ? 2 : 0},
      {Kind::variation, spec.variations.size()},
      {Kind::closure, spec.closure_replicas > 0 ? spec.closure_replicas + 1 : 0},
      {Kind::stress, spec.stress ? 2 * spec.observables.size() + spec.stresses.size() : 0},
      {Kind::pseudo_experiment, spec.pseudo_experiments},
      {Kind::omnifold, spec.omnifold_iterations > 0 ? omnifold_runs : 0}};
  std::vector<Trial> trials;
  for (const auto& [kind, count] : counts) {
    for (std::size_t index = 0; index < count; ++index) trials.push_back({kind, index});
  }
  return trials;
}

void combine(const CrossSectionSpec& spec, const std::vector<TrialResult>& results,
             CrossSections& nominal) {
  Combiner combiner(spec, results, nominal);
  combiner.add_sources();
  combiner.add_closures();
  combiner.add_comparisons();
  combiner.add_coverage();
  interpret(spec.systematics, nominal);
  judge(nominal);
}

}  // namespace unsmear
