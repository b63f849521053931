// How often the intervals of `xsec` hold the known answer of a small problem.
//
//     unsmear_coverage [EXPERIMENTS [MEAN]]
//
// Each pseudo-experiment draws new data, simulation and background, and runs its own replicas. The
// networks are trained anew for every fiftieth.

#include <iostream>

#include "support/toy_spectrum.hpp"

int main(int argc, char** argv) {
  using namespace unsmear;
  using Kind = CrossSections::Source::Kind;
  const int experiments = argc > 1 ? std::stoi(argv[1]) : 1000;
  test::ToySpectrum toy{.negative = 0.05};
  if (argc > 2) toy.mean = std::stod(argv[2]);
  const auto answer = toy.answer();
  const std::size_t size = answer.size();
  std::vector<double> statistical(size), total(size), pulls(size), squares(size);

  std::optional<Model> flow;
  std::optional<Corrections> corrections;
  for (int k = 0; k < experiments; ++k) {
    auto input = toy.input(Random(1).keyed(k));
    input.spec.replicas = 50;
    input.spec.priors = 10;
    input.spec.events_file.clear();
    if (k % 50 > 0) std::tie(input.flow, input.corrections) = std::tie(flow, corrections);
    const Study study(input, {.seed = static_cast<std::uint64_t>(k), .threads = 1});
    flow = study.unfolder().flow();
    corrections = study.unfolder().corrections();

    const auto result = test::measured(study, input.spec);
    const auto narrow = errors_of(result.covariance(Kind::statistical));
    const auto wide = errors_of(result.covariance());
    for (std::size_t i = 0; i < size; ++i) {
      const double gap = result.values[i] - answer[i];
      statistical[i] += std::abs(gap) <= narrow[i] ? 100.0 / experiments : 0;
      total[i] += std::abs(gap) <= wide[i] ? 100.0 / experiments : 0;
      pulls[i] += gap / narrow[i] / experiments;
      squares[i] += std::pow(gap / narrow[i], 2) / experiments;
    }
  }

  std::cout << "| Bin | Coverage, replicas alone | With the prior | Mean pull | Its width "
               "|\n|-|-|-|-|-|\n";
  std::array<double, 2> means{};
  for (std::size_t i = 0; i < size; ++i) {
    std::cout << formatted(
        "| {} | {:.1f}% | {:.1f}% | {:+.2f} | {:.2f} |\n",
        i == 0 ? "Fiducial" : formatted("{} to {}", toy.edges[i - 1], toy.edges[i]), statistical[i],
        total[i], pulls[i], std::sqrt(squares[i] - pulls[i] * pulls[i]));
    if (i == 0) continue;
    means[0] += statistical[i] / static_cast<double>(size - 1);
    means[1] += total[i] / static_cast<double>(size - 1);
  }
  std::cout << formatted("| Mean of the bins | {:.1f}% | {:.1f}% | | |\n", means[0], means[1]);
}
