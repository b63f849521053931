#include "unsmear/xsec/variations.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/stats/arrays.hpp"
#include "unsmear/xsec/interpretation.hpp"
#include "unsmear/xsec/sources.hpp"

namespace unsmear {
namespace {

using Kind = Variation::Kind;
using Source = CrossSections::Source;

class Combiner {
 public:
  Combiner(const CrossSectionSpec& spec, const std::vector<VariationResult>& results,
           CrossSections& into)
      : spec_(spec), variations_(planned_variations(spec)), results_(results), into_(into) {}

  void add_sources() {
    const auto& propagated = results_[0].covariances;
    add_spread("data", Source::Kind::statistical, values_of(Kind::data_replica), propagated.at(0));
    add_spread("simulation", Source::Kind::statistical, values_of(Kind::simulation_replica),
               propagated.at(1));
    auto trainings = values_of(Kind::training);
    trainings.push_back(into_.values);
    add_spread("training", Source::Kind::method, trainings, {});
    add_spread("prior", Source::Kind::method, values_of(Kind::prior), propagated.at(2));
    if (const auto sides = values_of(Kind::luminosity); !sides.empty())
      into_.sources.push_back(systematic_source(luminosity_source(), into_.values, sides));
    std::ranges::move(
        systematic_sources(spec_.systematics, into_.values, values_of(Kind::systematic)),
        std::back_inserter(into_.sources));
  }

  void add_closures() {
    if (!into_.truth.empty()) {
      // The result and the truth of the same events fluctuate together.
      auto chance = gap_covariance(of(Kind::data_replica));
      chance += source("simulation");
      add_closure("pseudo-data", results_[0], chance, spec_.replicas);
    }
    if (const auto halves = of(Kind::closure); !halves.empty()) {
      add_closure("the simulation's halves", halves[0], gap_covariance(halves.subspan(1)),
                  spec_.closure_replicas);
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
    // Its error is the size of its bias where the data are just what the result predicts.
    for (const auto& run : of(Kind::omnifold)) {
      auto biases = minus(run.truth, into_.values);
      for (double& bias : biases) bias = std::abs(bias);
      into_.cross_checks.push_back({"OmniFold", run.values, biases});
    }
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
  [[nodiscard]] std::span<const VariationResult> of(Kind kind) const {
    const auto found = std::ranges::equal_range(variations_, kind, {}, &Variation::kind);
    return std::span(results_).subspan(found.begin() - variations_.begin(), found.size());
  }

  [[nodiscard]] std::vector<BinValues> values_of(Kind kind) const {
    std::vector<BinValues> all;
    std::ranges::transform(of(kind), std::back_inserter(all), &VariationResult::values);
    return all;
  }

  /// Returns a variation's relative bias, times the measured spectrum as the fit has smoothed it.
  [[nodiscard]] BinValues bias(const VariationResult& variation) const {
    auto gaps = minus(variation.values, variation.truth);
    for (std::size_t i = 0; i < gaps.size(); ++i) {
      if (variation.truth[i] > 0) gaps[i] *= into_.fitted[i] / variation.truth[i];
    }
    return gaps;
  }

  [[nodiscard]] DenseMatrix nothing() const { return {into_.values.size(), into_.values.size()}; }

  [[nodiscard]] DenseMatrix source(const std::string& name) const {
    const auto found = std::ranges::find(into_.sources, name, &Source::name);
    return found != into_.sources.end() ? found->covariance : nothing();
  }

  [[nodiscard]] DenseMatrix gap_covariance(std::span<const VariationResult> replicas) const {
    std::vector<BinValues> gaps(replicas.size());
    std::ranges::transform(replicas, gaps.begin(),
                           [](const VariationResult& own) { return minus(own.values, own.truth); });
    return gaps.size() > 1 ? covariance_of(gaps) : nothing();
  }

  void add_spread(const std::string& name, Source::Kind kind,
                  const std::vector<BinValues>& replicas, const DenseMatrix& propagated) {
    if (replicas.size() < (propagated.rows > 0 ? 1 : 2)) return;
    into_.sources.push_back(
        {name, kind, propagated.rows > 0 ? propagated : covariance_of(replicas), replicas});
  }

  /// `chance` is the covariance of so many `replicas`, for where the variation has not propagated
  /// one.
  void add_closure(std::string name, const VariationResult& variation, const DenseMatrix& chance,
                   std::size_t replicas) {
    const auto& propagated = variation.gap_covariances;
    CrossSections::Closure closure{std::move(name), variation.values, variation.truth};
    closure.statistical = propagated.empty() ? chance : propagated[0];
    closure.covariance = propagated.empty() ? source("prior") : propagated.at(1);
    (closure.covariance += closure.statistical) += source("training");
    if (propagated.empty()) closure.replicas = replicas;
    into_.closures.push_back(std::move(closure));
  }

  const CrossSectionSpec& spec_;
  std::vector<Variation> variations_;
  const std::vector<VariationResult>& results_;
  CrossSections& into_;
};

}  // namespace

std::vector<Variation> planned_variations(const CrossSectionSpec& spec) {
  // A cross-check knows nothing of the detector that the fit has found.
  const bool has_omnifold = spec.omnifold_iterations > 0 && spec.is_fitted() &&
                            std::ranges::none_of(spec.systematics, &SystematicSpec::profile);
  const std::pair<Kind, std::size_t> counts[] = {
      {Kind::nominal, 1},
      {Kind::data_replica, spec.replicas},
      {Kind::simulation_replica, spec.replicas},
      {Kind::training, spec.trainings},
      {Kind::prior, spec.priors},
      {Kind::luminosity, spec.luminosity_uncertainty > 0 ? 2 : 0},
      {Kind::systematic, spec.variations.size()},
      {Kind::closure, spec.closure_replicas == 0 ? 0
                      : spec.is_fitted()         ? 1
                                                 : spec.closure_replicas + 1},
      {Kind::stress, spec.stress ? 2 * spec.observables.size() + spec.stresses.size() : 0},
      {Kind::pseudo_experiment, spec.pseudo_experiments},
      {Kind::omnifold, has_omnifold ? 1 : 0}};
  std::vector<Variation> variations;
  for (const auto& [kind, count] : counts) {
    for (std::size_t index = 0; index < count; ++index) variations.push_back({kind, index});
  }
  return variations;
}

void combine(const CrossSectionSpec& spec, const std::vector<VariationResult>& results,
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
