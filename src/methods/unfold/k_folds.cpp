#include "unsmear/unfold/k_folds.hpp"

#include <algorithm>
#include <utility>

#include "unsmear/base/text.hpp"

namespace unsmear {
namespace {

void check_numbers(const TrainingSet& set, std::size_t members) {
  const auto fold_of = [&](std::size_t e) { return k_fold_of(set.numbers[e], members); };
  Indices counts(members);
  for (std::size_t e = 0; e < set.numbers.size(); ++e) {
    ++counts[fold_of(e)];
    if (set.first_copies.empty() || fold_of(set.first_copies[e]) == fold_of(e)) continue;
    throw InputError(
        "the events numbered {} and {} have the same truth, so one network would be given what it "
        "has seen; data.event_number must be the number of the generated event",
        set.numbers[set.first_copies[e]], set.numbers[e]);
  }
  const auto fewest = std::ranges::min_element(counts);
  if (*fewest * members * 2 >= set.numbers.size()) return;
  throw InputError(
      "data.event_number is {2} modulo {3} in {0} of {1} events, which is too few; name numbers "
      "that part "
      "the events evenly, or change training.k_folds",
      *fewest, set.numbers.size(), fewest - counts.begin(), members);
}

}  // namespace

std::string leading_folds(std::span<const std::int64_t> numbers, std::size_t members) {
  constexpr std::size_t leading = 10;
  std::vector<std::string> folds;
  for (const auto number : numbers.first(std::min(leading, numbers.size())))
    folds.push_back(std::to_string(k_fold_of(number, members)));
  return join(folds);
}

// Each member gives its own events no weight. All members thereby share their coordinates and their
// decay chains, so that their outputs mean the same.
ModelParts train_k_folds(const Analysis& analysis, const Coordinates& coordinates, TrainingSet set,
                         const FitOptions& options, const SamplerTraining& training) {
  const std::size_t count = analysis.training.k_folds.value();
  check_numbers(set, count);
  const auto weights = set.weights;
  // The checkpoint holds each member's last state, from which that ends as it did before.
  TensorFile states = options.resume.value_or(TensorFile());
  std::vector<Model> members;
  for (std::size_t member = 0; member < count; ++member) {
    for (std::size_t e = 0; e < weights.size(); ++e)
      set.weights[e] = k_fold_of(set.numbers[e], count) == member ? 0 : weights[e];
    const auto name = formatted("fold {} of {}", member + 1, count);
    FitOptions own = options;
    own.monitor = speaking_of(name, member == 0 ? options.monitor : without_notes(options.monitor));
    own.monitor.progress = [&](Progress now) {
      now.stage = name + ", " + now.stage;
      options.monitor.progress(now);
    };
    own.resume = states.under(name + ".");
    if (own.resume->tensors.empty()) own.resume.reset();
    if (options.save_checkpoint) {
      own.save_checkpoint = [&](const TensorFile& state) {
        states.put_all(name + ".", state);
        options.save_checkpoint(states);
      };
    }
    members.emplace_back(train_unfolding(analysis, coordinates, set, std::move(own), training));
  }
  ModelParts whole = members[0].parts();
  whole.profile = training_profile(coordinates, set.conditions, weights);
  whole.k_folds = std::move(members);
  return whole;
}

}  // namespace unsmear
