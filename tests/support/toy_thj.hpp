#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "unsmear/base/four_vector.hpp"
#include "unsmear/expr/column.hpp"
#include "unsmear/physics/integrator.hpp"

namespace unsmear::test {

inline const TheorySpec thj_theory{.matrix_element = "thj", .scale = 149};
inline const ParameterSpec cp_angle{"alpha", "alpha", {-180, 180}, true};

inline constexpr const char* toy_thj_card = R"toml(
task = "measure"
theory = { matrix_element = "thj", scale = 149 }
parameters.alpha = { range = [-180, 180], degrees = true }
truth = { t = "hard[0]", H = "hard[1]", q = "hard[2]" }
training.steps = 300
fit = { precision = 0.1, most_points = 512 }
[reco]
top = { from = "reco[0]", measures = "t" }
higgs = { from = "reco[1]", measures = "H" }
jets = { from = "reco[2:]", measures = "q" }
)toml";

/// tHj events in a crude detector, which sees the top and the Higgs boson as one object each, and
/// up to two jets: the quark's, which it may miss, and one of radiation.
class ToyThj {
 public:
  static ColumnSchema schema() {
    return {
        {.name = "hard", .shape = {3, 4}}, {.name = "reco", .shape = {4, 4}}, {.name = "alpha"}};
  }

  /// So many events at each angle, the failed ones too. `scale` multiplies the reco momenta.
  [[nodiscard]] Batch events(const std::vector<double>& angles, std::size_t each, Random random,
                             double scale = 1) const {
    constexpr std::size_t candidates_for_each = 12;
    std::vector<double> partons, reco, alpha;
    for (const double angle : angles) {
      const auto points = integrator_.draw(candidates_for_each * each, random);
      auto sums = integrator_.weigh(points, {&angle, 1});
      for (std::size_t i = 1; i < sums.size(); ++i) sums[i] += sums[i - 1];
      for (std::size_t i = 0; i < each; ++i) {
        const double place =
            (static_cast<double>(i) + 0.5) / static_cast<double>(each) * sums.back();
        const double* momenta =
            &points.momenta[12 * (std::ranges::lower_bound(sums, place) - sums.begin())];
        partons.insert(partons.end(), momenta, momenta + 12);
        alpha.push_back(angle);
        reco.resize(reco.size() + 16);
        detect(momenta, scale, random, &reco[reco.size() - 16]);
      }
    }
    return {alpha.size(),
            {{"hard", Column::lists(partons, 3, 4)},
             {"reco", Column::lists(reco, 4, 4)},
             {"alpha", {alpha}}}};
  }

  const HardProcess process{thj_theory, {&cp_angle, 1}, {}};

 private:
  static void detect(const double* partons, double scale, Random& random, double* reco) {
    const auto smear = [&](std::size_t particle) {
      const auto p = FourVector::load(partons + 4 * particle);
      const double pt = scale * p.pt() * std::exp(0.15 * random.normal());
      const double eta = p.rapidity() + 0.2 * random.normal();
      return FourVector::from_pt_eta_phi_m(pt, eta, p.phi() + 0.2 * random.normal(), 0);
    };
    const auto top = smear(0), higgs = smear(1);
    if (std::min(top.pt(), higgs.pt()) < 40 || std::abs(higgs.eta()) > 2.4) return;
    top.store(reco);
    higgs.store(reco + 4);
    std::vector jets{smear(2)};
    if (random.uniform() < 0.3) {
      const double pt = 20 - 30 * std::log(random.uniform()), eta = 2 * random.normal();
      jets.push_back(FourVector::from_pt_eta_phi_m(pt, eta, 6.283 * random.uniform(), 0));
    }
    std::erase_if(jets, [](const FourVector& p) { return p.pt() < 25 || std::abs(p.eta()) > 4; });
    std::ranges::sort(jets, std::greater(), &FourVector::pt);
    for (std::size_t i = 0; i < jets.size(); ++i) jets[i].store(reco + 8 + 4 * i);
  }

  Integrator integrator_{process, std::vector{0.0, 45.0, 90.0, 180.0}};
};

inline const std::vector<double> training_angles{-180, -135, -90, -45, -20, 0, 20, 45, 90, 135};

}  // namespace unsmear::test
