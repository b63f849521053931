// How often the intervals of `xsec` hold the known answer of a small problem, and how often its
// verdict fails a right result.
//
//     unsmear_coverage correlation|bump|same [EXPERIMENTS]
//
// Each pseudo-experiment draws new data and a new simulation. For `same` the data are like the
// simulation, and all checks run.

#include <iostream>

#include "support/toy_problems.hpp"
#include "support/toy_spectrum.hpp"

int main(int argc, char** argv) {
  using namespace unsmear;
  const std::string name = argc > 1 ? argv[1] : "";
  if (name != "correlation" && name != "bump" && name != "same") {
    std::cerr << "usage: unsmear_coverage correlation|bump|same [EXPERIMENTS]\n";
    return 2;
  }
  const int experiments = argc > 2 ? std::stoi(argv[2]) : 200;
  const bool is_same = name == "same";
  auto toy = name == "bump" ? test::narrow_bump() : test::other_correlation(is_same ? 0.7 : 0.55);
  if (is_same) toy.simulated = toy.observed = 6000;
  const auto answer = toy.answer(4e6);
  std::vector<double> covered(answer.size()), biases(answer.size()), errors(answer.size());
  int unpassed = 0;

  std::optional<Model> flow;
  std::optional<Corrections> corrections;
  for (int k = 0; k < experiments; ++k) {
    auto input = toy.input(Random(1).keyed(k));
    // These networks do not enter the bins, and two replicas do not enter their covariance.
    std::tie(input.flow, input.corrections) = std::tie(flow, corrections);
    input.spec.replicas = input.spec.priors = 2;
    input.spec.writes_weights = false;
    const XsecAnalysis analysis(input, {.seed = static_cast<std::uint64_t>(k), .threads = 1});
    flow = analysis.flow();
    corrections = analysis.corrections();

    const auto nominal = analysis.run({});
    DenseMatrix covariance(answer.size(), answer.size());
    for (const auto& part : nominal.covariances) covariance += part;
    for (std::size_t i = 0; i < answer.size(); ++i) {
      const double gap = nominal.values[i] - answer[i], error = std::sqrt(covariance(i, i));
      covered[i] += std::abs(gap) <= error ? 100.0 / experiments : 0;
      biases[i] += 100 * gap / answer[i] / experiments;
      errors[i] += 100 * error / answer[i] / experiments;
    }
    if (!is_same) continue;
    if (const auto verdict = test::measured(analysis, input.spec).verdict; !verdict.passed) {
      ++unpassed;
      std::cerr << verdict.summary << '\n';
    }
  }

  std::cout << "| Bin | Coverage | Bias | Uncertainty |\n|-|-|-|-|\n";
  const auto& edges = toy.observables[0].edges;
  double mean = 0;
  for (std::size_t i = 0; i < answer.size(); ++i) {
    std::cout << formatted("| {} | {:.1f}% | {:+.1f}% | {:.1f}% |\n",
                           i == 0 ? "Fiducial" : formatted("{} to {}", edges[i - 1], edges[i]),
                           covered[i], biases[i], errors[i]);
    if (i > 0) mean += covered[i] / static_cast<double>(answer.size() - 1);
  }
  std::cout << formatted("| Mean of the bins | {:.1f}% | | |\n", mean);
  if (is_same) std::cout << formatted("\n{} of {} verdicts are no pass.\n", unpassed, experiments);
}
