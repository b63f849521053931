#include "unsmear/xsec/binned_bayes.hpp"
#include <gmock/gmock.h>

namespace unsmear {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

const BinnedResponse response{
    DenseMatrix(3, 3, {60, 20, 0, 15, 90, 25, 5, 10, 75}), {100, 200, 125}, {20, 10, 10}};

// The example of docs/xsec-method.md, worked in exact fractions.
TEST(IterativeBayes, MatchesTheWorkedExample) {
  const std::vector<double> measured{130, 120, 70};
  EXPECT_THAT(iterative_bayes(response, measured, 1),
              Pointwise(DoubleNear(1e-6), {117.946428571, 183.571428571, 92.410714286}));
  EXPECT_THAT(iterative_bayes(response, measured, 4),
              Pointwise(DoubleNear(1e-6), {140.632682068, 171.341891889, 78.896613301}));
}

TEST(IterativeBayes, TendsToTheInverseOfTheResponse) {
  // The truth (200, 100, 125), folded and divided by each bin's purity.
  const std::vector measured{130 / 0.8, 100 * 14 / 13.0, 90 / 0.9};
  EXPECT_THAT(iterative_bayes(response, measured, 2000),
              Pointwise(DoubleNear(1e-6), {200, 100, 125}));
}

}  // namespace
}  // namespace unsmear
