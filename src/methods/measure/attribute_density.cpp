#include "unsmear/measure/attribute_density.hpp"

#include <algorithm>
#include <cmath>

namespace unsmear {
namespace {

/// The bins that an attribute may still have.
struct Bisection {
  std::size_t first = 0, last = 0;

  [[nodiscard]] bool is_open() const { return first < last; }
  /// Edge i lies between the bins i and i + 1.
  [[nodiscard]] std::size_t edge() const { return (first + last) / 2; }
  void answer(bool is_above) {
    *this = is_above ? Bisection{edge() + 1, last} : Bisection{first, edge()};
  }
};

std::span<const float> row_of(std::span<const float> rows, std::size_t count, std::size_t index) {
  return rows.subspan(index * (rows.size() / count), rows.size() / count);
}

}  // namespace

AttributeQuestions::AttributeQuestions(std::span<const AttributeBins> attributes,
                                       std::span<const float> inputs,
                                       std::span<const AttributeBins::OfObject> bins) {
  for (std::size_t i = 0; i < bins.size(); ++i) {
    for (std::size_t a = 0; a < attributes.size(); ++a) {
      for (Bisection left{0, attributes[a].edges.size()}; left.is_open();) {
        add(attributes, row_of(inputs, bins.size(), i), bins[i], a, left.edge());
        const bool is_above = bins[i].at(a) > left.edge();
        objects.push_back(i);
        answers.push_back(is_above ? 1 : 0);
        left.answer(is_above);
      }
    }
  }
}

std::size_t AttributeQuestions::count_edges(std::span<const AttributeBins> attributes) {
  std::size_t count = 0;
  for (const auto& own : attributes) count += own.edges.size();
  return count;
}

void AttributeQuestions::add(std::span<const AttributeBins> attributes,
                             std::span<const float> inputs, const AttributeBins::OfObject& bins,
                             std::size_t attribute, std::size_t edge) {
  edges.push_back(count_edges(attributes.first(attribute)) + edge);
  rows.insert(rows.end(), inputs.begin(), inputs.end());
  const std::size_t first = rows.size();
  rows.resize(first + count_edges(attributes) + attributes.size());
  rows[first + attributes.size() + edges.back()] = 1;
  for (std::size_t a = 0; a < attribute; ++a) {
    const auto last = static_cast<float>(attributes[a].edges.size());
    rows[first + a] = (2 * static_cast<float>(bins.at(a)) - last) / std::max(last, 1.0F);
  }
}

std::vector<double> AttributeDensity::logits(const AttributeQuestions& questions) const {
  std::vector<double> all(questions.edges.size());
  if (network) {
    std::ranges::copy(network->evaluate(questions.rows), all.begin());
  } else {
    std::ranges::transform(questions.edges, all.begin(),
                           [&](auto edge) { return marginals[edge]; });
  }
  return all;
}

void AttributeDensity::add_logs(const AttributeQuestions& questions,
                                std::span<double> terms) const {
  const auto all = logits(questions);
  for (std::size_t q = 0; q < all.size(); ++q)
    terms[questions.objects[q]] -=
        std::log1p(std::exp(questions.answers[q] > 0 ? -all[q] : all[q]));
}

std::vector<AttributeBins::OfObject> AttributeDensity::draw(
    std::span<const AttributeBins> attributes, std::span<const float> inputs,
    std::span<Random* const> streams) const {
  std::vector<AttributeBins::OfObject> bins(streams.size());
  for (std::size_t a = 0; a < attributes.size(); ++a) {
    std::vector left(bins.size(), Bisection{0, attributes[a].edges.size()});
    while (std::ranges::any_of(left, &Bisection::is_open)) {
      AttributeQuestions round;
      for (std::size_t i = 0; i < bins.size(); ++i) {
        if (!left[i].is_open()) continue;
        round.add(attributes, row_of(inputs, bins.size(), i), bins[i], a, left[i].edge());
        round.objects.push_back(i);
      }
      const auto all = logits(round);
      for (std::size_t q = 0; q < all.size(); ++q) {
        const std::size_t i = round.objects[q];
        left[i].answer(streams[i]->uniform() * (1 + std::exp(-all[q])) < 1);
        bins[i].at(a) = static_cast<std::uint8_t>(left[i].first);
      }
    }
  }
  return bins;
}

}  // namespace unsmear
