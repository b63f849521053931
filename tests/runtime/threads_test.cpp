// Every kind of model, shared by several threads from its first use on. `make sanitize` runs this
// under ThreadSanitizer.

#include <future>

#include "support/scratch.hpp"
#include "support/stored_models.hpp"
#include "unsmear/runtime/model_parts.hpp"
#include "unsmear/runtime/tagger_parts.hpp"

namespace unsmear::test {
namespace {

void expect_the_same_on_threads(const std::function<std::vector<double>()>& compute) {
  std::array<std::future<std::vector<double>>, 4> results;
  for (auto& result : results) result = std::async(std::launch::async, compute);
  const auto alone = compute();
  EXPECT_FALSE(alone.empty());
  for (auto& result : results) EXPECT_EQ(result.get(), alone);
}

TEST(Threads, ShareEveryKindOfModel) {
  const auto toy = toy_zw(40, 1);
  for (const char* kind : {"unfold", "jets", "fold", "generate", "inn", "gan", "vae"}) {
    SCOPED_TRACE(kind);
    const auto shared = Model::load(stored(kind));
    expect_the_same_on_threads([&] {
      const auto model = shared.is_bayesian() ? shared.sampled(1) : shared;
      std::vector<double> values;
      for (std::size_t e = 0; e < toy.size(); ++e) {
        const auto given = conditions(model, toy, e);
        for (const auto& sample : model.unfold(given, {.samples = 3, .event = e}).samples) {
          values.insert(values.end(), sample.row().begin(), sample.row().end());
          if (model.parts().has_density()) values.push_back(shared.log_density(sample, given));
        }
      }
      return values;
    });
  }
}

TEST(Threads, ShareATagger) {
  const auto tagger = Tagger::load(stored("tag"));
  std::vector<double> rows(100 * tagger.schema().width());
  Random random(1);
  for (double& value : rows) value = 100 * random.uniform();
  expect_the_same_on_threads([&] {
    const auto tagged = tagger.tag_rows(rows);
    std::vector<double> scores(tagged.size());
    std::ranges::transform(tagged, scores.begin(), &Tagged::score);
    return scores;
  });
}

}  // namespace
}  // namespace unsmear::test
