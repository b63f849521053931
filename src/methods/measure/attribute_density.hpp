#pragma once

#include <optional>
#include <span>

#include "unsmear/measure/attribute_bins.hpp"
#include "unsmear/nn/networks.hpp"

namespace unsmear {

/// The questions that find the bins of some objects' attributes by bisection, one attribute after
/// the other. Each asks whether the attribute lies above one of its edges.
struct AttributeQuestions {
  /// Asks all that lead to these `bins`. `inputs` has a row for each object.
  AttributeQuestions(std::span<const AttributeBins> attributes, std::span<const float> inputs,
                     std::span<const AttributeBins::OfObject> bins);
  AttributeQuestions() = default;

  /// Returns the number of all the attributes' edges.
  static std::size_t count_edges(std::span<const AttributeBins> attributes);

  void add(std::span<const AttributeBins> attributes, std::span<const float> inputs,
           const AttributeBins::OfObject& bins, std::size_t attribute, std::size_t edge);

  /// For each question: its object's inputs, its edge, and the bins of the earlier attributes.
  std::vector<float> rows;
  Indices edges;  ///< They are counted through all attributes.
  Indices objects;
  std::vector<float> answers;  ///< 1 for above, and else 0.
};

/// P(the bins of an object's attributes | its source and its momentum), as the product of the
/// probabilities of the answers to its `AttributeQuestions`.
struct AttributeDensity {
  std::vector<double> marginals;  ///< For each edge, the logit of lying above it.
  std::optional<Mlp> network;     ///< It gives that logit for a question's row, in their place.

  /// Adds each object's log probability to its term.
  void add_logs(const AttributeQuestions& questions, std::span<double> terms) const;

  [[nodiscard]] std::vector<AttributeBins::OfObject> draw(std::span<const AttributeBins> attributes,
                                                          std::span<const float> inputs,
                                                          std::span<Random* const> streams) const;

  [[nodiscard]] std::vector<double> logits(const AttributeQuestions& questions) const;
};

}  // namespace unsmear
