#pragma once

#include "unsmear/reconstruction/assignment_network.hpp"
#include "unsmear/train/fit.hpp"

// The losses of a reconstruction's assignment and correction, on the CPU's fused kernels. Their
// arguments must outlive them.

namespace unsmear {

/// The loss −log p(assignment | reco) of the events' true assignments. The parameters are the
/// scorer's and then the attention's. `given` has a row for each event.
RowsLoss assignment_loss(const DecayChains& chains, const AssignmentInputs& inputs,
                         const MlpLayout& scorer, const EventTable& given,
                         std::span<const Assignment> assignments);

/// Each event's shortlist of assignments.
struct Shortlists {
  void add(const DecayChains& chains, std::span<const AssignmentTrees::Scored> list,
           const Assignment& truth);
  [[nodiscard]] std::vector<Assignment> of(const DecayChains& chains, const RecoObjects& reco,
                                           std::size_t event) const;

  Indices offsets{0};  ///< Where each event's entries start, and the last one's end.
  std::vector<std::uint16_t> objects;  ///< For each entry, those of the roles.
  std::vector<float> log_proposed;     ///< For each entry, log q.
  Indices
      truths;  ///< Each event's true entry, counted from its first, or their number if it has none.
};

/// The cross entropy of a `Ranker`'s sums over each shortlist that holds the truth.
RowsLoss ranker_loss(const DecayChains& chains, const Scaler& scaler, const MlpLayout& layout,
                     const EventTable& given, const Shortlists& lists);

/// The truth and its proposals that the correction compares for one event.
inline constexpr std::size_t correction_rows = 16;

/// The loss of the correction α = sigmoid(network). `features` has `correction_rows` rows for each
/// event, the first of which is its truth.
///
/// It is −log(α(truth) / mean α), whose minimum has α ∝ p / q for any number of proposals from q
/// (Ma and Collins 2018), plus a `price` for each of the 1 / mean α draws that a sample takes.
RowsLoss correction_loss(const MlpLayout& layout, std::span<const float> features, double price);

}  // namespace unsmear
