#include "unsmear/train/reconstruction_losses.hpp"

#include <algorithm>
#include <cmath>

namespace unsmear {
namespace {

/// A perceptron of one output, on rows that lie one after the other.
class RowsTape {
 public:
  explicit RowsTape(const MlpLayout& layout) : network_(layout), width_(layout.front().inputs) {}

  void pack(const float* parameters) { network_.pack(parameters); }

  /// Returns the outputs, which `backward` expects to be replaced by ∂L/∂output.
  std::span<float> forward(std::span<const float> rows) {
    count_ = rows.size() / width_;
    batches_ = round_up(count_) / lanes;
    if (batches_ > room_) tape_.emplace(network_, room_ = batches_);
    std::fill_n(tape_->input(batches_ - 1), width_ * lanes, 0.0F);
    for (std::size_t b = 0; b < batches_; ++b)
      transpose({&rows[b * lanes * width_], rows_in(b), width_, width_}, tape_->input(b), lanes);
    tape_->forward(batches_);
    std::fill(tape_->output(0) + count_, tape_->output(0) + batches_ * lanes, 0.0F);
    return {tape_->output(0), count_};
  }

  /// Adds to the `gradient`, and writes ∂L/∂input to `rows` from the column `first` on.
  void backward(float* gradient, std::size_t first, float* rows) {
    tape_->backward(batches_, first, gradient, scratch_);
    for (std::size_t b = 0; b < batches_ && first < width_; ++b) {
      transpose({tape_->input(b) + first * lanes, width_ - first, rows_in(b), lanes},
                rows + b * lanes * width_ + first, width_);
    }
  }

 private:
  [[nodiscard]] std::size_t rows_in(std::size_t batch) const {
    return std::min(lanes, count_ - batch * lanes);
  }

  PackedMlp network_;
  std::size_t width_, count_ = 0, batches_ = 0, room_ = 0;
  std::optional<MlpTape> tape_;
  Floats scratch_;
};

/// Returns −log softmax(logits)[chosen], and replaces the logits by its gradient.
double cross_entropy(std::span<float> logits, std::size_t chosen) {
  const float largest = std::ranges::max(logits), gap = largest - logits[chosen];
  float sum = 0;
  for (float& logit : logits) sum += logit = std::exp(logit - largest);
  for (float& logit : logits) logit /= sum;
  logits[chosen] -= 1;
  return gap + std::log(sum);
}

class AssignmentLoss {
 public:
  AssignmentLoss(const DecayChains& chains, const AssignmentInputs& inputs, const MlpLayout& scorer,
                 const EventTable& given, std::span<const Assignment> assignments)
      : chains_(chains),
        inputs_(inputs),
        given_(given),
        assignments_(assignments),
        attention_offset_(scorer.back().end()),
        scorer_(scorer),
        attention_(inputs.shape) {}

  double operator()(const float* parameters, std::span<const std::int64_t> rows, float* gradient) {
    scorer_.pack(parameters);
    attention_.pack(parameters + attention_offset_);
    std::vector<std::pair<RecoObjects, std::size_t>> events;
    events.reserve(rows.size());
    for (const auto row : rows) events.emplace_back(RecoObjects(chains_, given_[row]), row);
    // A SIMD batch costs what its fullest event does.
    std::ranges::stable_sort(events, {}, [](const auto& own) { return own.first.all.size(); });
    double loss = 0;
    for (std::size_t first = 0; first < events.size(); first += lanes) {
      loss += take_batch(std::span(events).subspan(first, std::min(lanes, events.size() - first)),
                         gradient);
    }
    return loss;
  }

 private:
  using Event = std::pair<RecoObjects, std::size_t>;

  double take_batch(std::span<const Event> events, float* gradient) {
    std::vector<ObjectFeatures> features(events.size());
    std::vector<const ObjectFeatures*> batch(events.size());
    for (std::size_t i = 0; i < events.size(); ++i)
      batch[i] = &(features[i] = inputs_.of(chains_, events[i].first));
    std::vector<std::vector<float>> states(events.size());
    tape_.forward(batch, states);
    // A few events at a time keep the scorer's rows in cache.
    constexpr std::size_t stretch = 4;
    double loss = 0;
    for (std::size_t first = 0; first < events.size(); first += stretch) {
      const std::size_t count = std::min(stretch, events.size() - first);
      loss +=
          score(events.subspan(first, count), std::span(states).subspan(first, count), gradient);
    }
    if (gradient != nullptr) tape_.backward(states, gradient + attention_offset_);
    return loss;
  }

  /// Replaces the states by their gradient.
  double score(std::span<const Event> events, std::span<std::vector<float>> states,
               float* gradient) {
    std::vector<RoleOptions> choices;
    Indices chosen;
    rows_.clear();
    for (std::size_t i = 0; i < events.size(); ++i) {
      const auto& [reco, row] = events[i];
      Assignment earlier = reco.fixed;
      for (std::size_t r = 0; r < chains_.roles.size(); ++r) {
        auto& own = choices.emplace_back(chains_, reco, earlier, r);
        inputs_.append_rows(own, states[i], rows_);
        const auto object = earlier[chains_.roles[r]] = assignments_[row][chains_.roles[r]];
        chosen.push_back(std::ranges::lower_bound(own.objects, object) - own.objects.begin());
      }
    }
    const auto logits = scorer_.forward(rows_);
    double loss = 0;
    for (std::size_t c = 0, first = 0; c < choices.size(); first += choices[c++].objects.size())
      loss += cross_entropy(logits.subspan(first, choices[c].objects.size()), chosen[c]);
    if (gradient == nullptr) return loss;

    scorer_.backward(gradient, inputs_.options.centres.size(), rows_.data());
    for (auto& state : states) std::ranges::fill(state, 0.0F);
    for (std::size_t c = 0, first = 0; c < choices.size(); first += choices[c++].objects.size()) {
      inputs_.add_gradient(choices[c], &rows_[first * inputs_.scorer_width()],
                           states[c / chains_.roles.size()]);
    }
    return loss;
  }

  const DecayChains& chains_;
  const AssignmentInputs& inputs_;
  const EventTable& given_;
  std::span<const Assignment> assignments_;
  std::size_t attention_offset_;
  RowsTape scorer_;
  PackedAttention attention_;
  AttentionTape tape_{attention_};
  std::vector<float> rows_;
};

/// Returns one event's loss, and replaces its logits by their gradient. d log α / d logit = 1 − α.
double correction_term(std::span<float> logits, double price) {
  std::array<double, correction_rows> shares{};
  double sum = 0;
  for (std::size_t k = 0; k < correction_rows; ++k)
    sum += shares[k] = 1 / (1 + std::exp(-std::max(logits[k], -30.0F)));
  const double draws = correction_rows / sum;
  for (std::size_t k = 0; k < correction_rows; ++k) {
    const double own = (1 - price * draws) * shares[k] / sum - (k == 0 ? 1 : 0);
    logits[k] = static_cast<float>(own * (1 - shares[k]));
  }
  return price * draws - std::log(draws * shares[0]);
}

}  // namespace

RowsLoss assignment_loss(const DecayChains& chains, const AssignmentInputs& inputs,
                         const MlpLayout& scorer, const EventTable& given,
                         std::span<const Assignment> assignments) {
  return [loss = std::make_shared<AssignmentLoss>(chains, inputs, scorer, given, assignments)](
             const float* parameters, std::span<const std::int64_t> rows, float* gradient) {
    return (*loss)(parameters, rows, gradient);
  };
}

void Shortlists::add(const DecayChains& chains, std::span<const AssignmentTrees::Scored> list,
                     const Assignment& truth) {
  for (const auto& entry : list) {
    for (const auto role : chains.roles) objects.push_back(entry.objects[role]);
    log_proposed.push_back(static_cast<float>(entry.log_probability));
  }
  offsets.push_back(log_proposed.size());
  truths.push_back(std::ranges::find(list, truth, &AssignmentTrees::Scored::objects) -
                   list.begin());
}

std::vector<Assignment> Shortlists::of(const DecayChains& chains, const RecoObjects& reco,
                                       std::size_t event) const {
  std::vector all(offsets[event + 1] - offsets[event], reco.fixed);
  const std::uint16_t* next = &objects[offsets[event] * chains.roles.size()];
  for (auto& assignment : all) {
    for (const auto role : chains.roles) assignment[role] = *next++;
  }
  return all;
}

RowsLoss ranker_loss(const DecayChains& chains, const Scaler& scaler, const MlpLayout& layout,
                     const EventTable& given, const Shortlists& lists) {
  return [&, tape = std::make_shared<RowsTape>(layout), features = std::vector<float>()](
             const float* parameters, std::span<const std::int64_t> rows, float* gradient) mutable {
    tape->pack(parameters);
    const std::size_t roots = chains.roots.size();
    double loss = 0;
    for (const auto row : rows) {
      const std::size_t count = lists.offsets[row + 1] - lists.offsets[row];
      if (lists.truths[row] == count) continue;
      const RecoObjects reco(chains, given[row]);
      features.clear();
      for (const auto& objects : lists.of(chains, reco, row))
        describe_assignment(chains, reco, objects, features);
      scaler.apply(features);
      const auto terms = tape->forward(features);
      std::vector<float> logits(count);
      for (std::size_t i = 0; i < terms.size(); ++i) logits[i / roots] += terms[i];
      loss += cross_entropy(logits, lists.truths[row]);
      for (std::size_t i = 0; i < terms.size(); ++i) terms[i] = logits[i / roots];
      if (gradient != nullptr) tape->backward(gradient, scaler.centres.size(), nullptr);
    }
    return loss;
  };
}

RowsLoss correction_loss(const MlpLayout& layout, std::span<const float> features, double price) {
  return [tape = std::make_shared<RowsTape>(layout), width = layout.front().inputs, features, price,
          batch = std::vector<float>()](const float* parameters, std::span<const std::int64_t> rows,
                                        float* gradient) mutable {
    constexpr std::size_t stretch = 8;
    const std::size_t size = correction_rows * width;
    tape->pack(parameters);
    double loss = 0;
    for (std::size_t first = 0; first < rows.size(); first += stretch) {
      batch.clear();
      for (const auto row : rows.subspan(first, std::min(stretch, rows.size() - first)))
        batch.insert(batch.end(), &features[row * size], &features[row * size] + size);
      const auto logits = tape->forward(batch);
      for (std::size_t at = 0; at < logits.size(); at += correction_rows)
        loss += correction_term(logits.subspan(at, correction_rows), price);
      if (gradient != nullptr) tape->backward(gradient, width, nullptr);
    }
    return loss;
  };
}

}  // namespace unsmear
