#pragma once

#include "unsmear/kernels/mmd.hpp"
#include "unsmear/spec/card_keys.hpp"

namespace unsmear {

/// The card's [mmd]: a loss on the maximum mean discrepancy between true and sampled masses.
struct MmdSpec {
  std::vector<std::string> masses;             ///< The resonances whose masses are compared.
  MmdKernel kernel = MmdKernel::breit_wigner;  ///< The form of the kernel.
  std::vector<double> widths{2, 8, 25, 67};    ///< Its σ, over which it is summed [GeV].
  double weight = 1;         ///< The factor of MMD² in the loss: the card's `lambda`.
  bool conditional = false;  ///< Whether it compares events with like conditions only.
  double ridge = 0.01;       ///< What that adds to its kernel matrix, for each event of a batch.
};

const KeyTable<MmdSpec>& mmd_keys();

/// Returns the card's [mmd], which has no masses if the card lacks it. Throws InputError.
MmdSpec read_mmd(const Analysis& analysis);

/// Returns the card with the defaults of its [mmd] filled in. Throws InputError where that table is
/// wrong, or does not go with the other settings.
Analysis with_checked_mmd(Analysis analysis);

}  // namespace unsmear
