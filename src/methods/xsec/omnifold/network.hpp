#pragma once

#include <span>

#include "unsmear/nn/networks.hpp"
#include "unsmear/xsec/omnifold/table.hpp"

namespace unsmear {

/// Trains a classifier between the two classes, and returns it without its last layer. `inputs` has
/// a row of `width` numbers for each event, and may go on beyond the events that have weights.
///
/// Unlike `fit_classifier`, this takes negative weights as they are, has no validation set and no
/// stopping rule, and gives the same bits on any number of threads.
Mlp train_hidden_layers(std::span<const float> inputs, std::size_t width,
                        const ClassWeights& weights, Random random);

}  // namespace unsmear
