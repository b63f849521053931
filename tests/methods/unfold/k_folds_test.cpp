#include "unsmear/unfold/k_folds.hpp"

#include "support/scratch.hpp"
#include "support/toy_decays.hpp"
#include "unsmear/unfold/sampling.hpp"

namespace unsmear::test {
namespace {

Analysis with_k_folds(Analysis card) {
  card.data.event_number = "event";
  card.training.k_folds = 3;
  card.training.steps = 20;
  card.training.batch_size = 64;
  return card;
}

/// The numbers rise in steps of 7, from below 0.
Dataset numbered(Dataset events) {
  for (std::size_t e = 0; e < events.size(); ++e)
    events.numbers.push_back(7 * static_cast<std::int64_t>(e) - 50);
  return events;
}

Model k_fold_model(const Analysis& card, const Coordinates& coordinates, const Dataset& events,
                   const FitOptions& options = {}) {
  use_threads(1);
  return Model(train_k_folds(card, coordinates, TrainingSet(coordinates, events, 1), options));
}

std::vector<double> all_samples(const Model& model, const Dataset& events,
                                BestAssignments* best = nullptr) {
  std::vector<std::uint8_t> flags(events.size());
  return sample_events(model, events, {2, 1, 0}, flags, nullptr, best);
}

TEST(KFolds, AnEventsNetworkDoesNotDependOnItsTruth) {
  const auto card = with_k_folds(toy_zw_card());
  const auto events = numbered(toy_zw(900, 1)), others = toy_zw(900, 2);
  auto changed = events;
  for (std::size_t e = 0; e < events.size(); ++e) {
    if ((events.numbers[e] - 1) % 3 == 0) std::ranges::copy(others.truth.rows(e), changed.truth[e]);
  }
  const auto coordinates = fit_coordinates(card, events);
  const Model one = k_fold_model(card, coordinates, events),
              other = k_fold_model(card, coordinates, changed);
  for (const std::int64_t number : {-3, -2, -1, 0, 1, 2, 4}) {
    EXPECT_EQ(one.for_event(number).parts().flow().parameters() ==
                  other.for_event(number).parts().flow().parameters(),
              (number - 1) % 3 == 0)
        << number;
  }
}

TEST(KFolds, EachEventOfABatchGetsItsOwnMemberAlsoAfterAReload) {
  const auto card = with_k_folds(toy_tops(2).card());
  const auto events = numbered(toy_tops(2).events(450, 1));
  const Model model = k_fold_model(card, fit_coordinates(card, events), events);
  const auto few = numbered(toy_tops(2).events(8, 2));
  BestAssignments best;
  const auto batch = all_samples(Model::parse(model.serialise()), few, &best);
  for (std::size_t e = 0; e < few.size(); ++e) {
    const Model& own = model.for_event(few.numbers[e]);
    std::vector<double> rows(48);
    std::uint8_t flags = 0;
    own.sample_rows(few.reco.rows(e), {2, 1, e}, rows, {&flags, 1});
    EXPECT_TRUE(std::ranges::equal(rows, std::span(batch).subspan(48 * e, 48)));
    EXPECT_EQ(best.probabilities[e], own.best_assignments(few.reco.rows(e)).probabilities[0]);
  }

  const auto asks_for_a_number = refuses("for_event(number)");
  EXPECT_THAT([&] { all_samples(model, toy_tops(2).events(1, 2)); }, asks_for_a_number);
  EXPECT_THAT([&] { std::ignore = model.best_assignments(few.reco.values); }, asks_for_a_number);
  EXPECT_THAT([&] { std::ignore = model.log_density_rows(few.truth.values, few.reco.values); },
              asks_for_a_number);
}

TEST(KFolds, ResumeToTheSameModel) {
  const auto card = with_k_folds(toy_zw_card());
  const auto events = numbered(toy_zw(600, 1));
  const auto coordinates = fit_coordinates(card, events);
  std::optional<TensorFile> state;
  for (const char* stage : {"fold 1", "fold 3"}) {
    bool stop = false;
    FitOptions options{.save_checkpoint = [&](const TensorFile& file) { state = file; },
                       .resume = state};
    options.monitor.progress = [&](const Progress& now) { stop |= now.stage.starts_with(stage); };
    options.monitor.cancelled = [&] { return stop; };
    EXPECT_THROW(k_fold_model(card, coordinates, events, options), Cancelled);
  }
  ASSERT_TRUE(state);
  EXPECT_TRUE(k_fold_model(card, coordinates, events, {.resume = state}).serialise() ==
              k_fold_model(card, coordinates, events).serialise());
}

TEST(KFolds, RefuseNumbersThatPartTheEventsBadly) {
  const auto card = with_k_folds(toy_zw_card());
  auto events = numbered(toy_zw(300, 1));
  const auto coordinates = fit_coordinates(card, events);
  auto copied = events;
  for (std::size_t e = 1; e < events.size(); e += 2)
    std::ranges::copy(events.truth.rows(e - 1), copied.truth[e]);
  EXPECT_THAT([&] { k_fold_model(card, coordinates, copied); },
              refuses("numbered -50 and -43 have the same truth"));
  for (auto& number : events.numbers) number *= 3;
  EXPECT_THAT([&] { k_fold_model(card, coordinates, events); }, refuses("1 modulo 3"));
}

}  // namespace
}  // namespace unsmear::test
