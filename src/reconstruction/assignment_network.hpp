#pragma once

#include <memory>
#include <optional>

#include "unsmear/nn/networks.hpp"
#include "unsmear/nn/scaler.hpp"
#include "unsmear/reconstruction/assignment_features.hpp"

namespace unsmear {

/// A perceptron behind the scaler of its inputs.
struct ScaledMlp {
  Scaler scaler;
  Mlp network;

  [[nodiscard]] std::vector<float> evaluate(std::vector<float> features) const {
    scaler.apply(features);
    return network.evaluate(features);
  }
};

/// What turns the features of an assignment into the inputs of its networks.
struct AssignmentInputs {
  [[nodiscard]] ObjectFeatures of(const DecayChains& chains, const RecoObjects& reco) const;

  /// Returns the width of the scorer's rows: an option's features, its object's state, and the sums
  /// of the states of the free jets and of the relatives.
  [[nodiscard]] std::size_t scorer_width() const {
    return options.centres.size() + 3 * shape.width;
  }
  /// Scales the options' features, and appends their rows. `states` are the attention's.
  void append_rows(RoleOptions& role, std::span<const float> states,
                   std::vector<float>& rows) const;
  /// Adds to the states' gradient what follows from that of those rows.
  void add_gradient(const RoleOptions& role, const float* rows, std::span<float> states) const;

  AttentionShape shape;
  Scaler objects, pairs, options;
};

/// Judges whole assignments, by the sum of a perceptron's outputs for their decay chains.
struct Ranker : ScaledMlp {
  /// An assignment's logit is own_weight × that sum + proposed_weight × log q.
  double own_weight = 1, proposed_weight = 0;

  /// The best assignment's probability p is stated as sigmoid(first + second × logit p). That takes
  /// up what q has wrong in the shortlist's share.
  std::array<double, 2> calibration{0, 1};

  /// Returns the sum for each assignment.
  [[nodiscard]] std::vector<double> sums(const DecayChains& chains, const RecoObjects& reco,
                                         std::span<const Assignment> assignments) const;
};

/// q(assignment | reco) = Π q(a role's object | the earlier roles' objects, reco). Each factor is a
/// softmax of the scorer's outputs for the role's options, so the cost is roles × jets.
///
/// An early choice cannot foresee how well all later ones will fit. So the likeliest assignments
/// form a *shortlist*, whose share of q the ranker deals out anew. That gives p(assignment | reco).
class AssignmentNetwork {
 public:
  AssignmentNetwork(AssignmentInputs inputs, std::vector<float> attention, Mlp scorer);

  [[nodiscard]] const std::vector<float>& attention_parameters() const { return *parameters_; }
  [[nodiscard]] const PackedAttention& attention() const { return attention_; }

  AssignmentInputs inputs;
  Mlp scorer;
  std::optional<Ranker> ranker;

 private:
  std::shared_ptr<const std::vector<float>> parameters_;
  PackedAttention attention_;
};

/// The assignments of some events, as trees whose branches are scored when they are first needed.
class AssignmentTrees {
 public:
  /// The arguments must outlive this. The network is null where there are no roles.
  AssignmentTrees(const DecayChains& chains, const AssignmentNetwork* network,
                  std::span<const RecoObjects> events);

  struct Scored {
    Assignment objects;
    double log_probability = 0;
  };

  /// Draws an assignment for each of the `events`, which may recur, from its stream.
  std::vector<Scored> draw(const Indices& events, std::span<Random> streams);
  /// Scores one given assignment for each of the `events`. They must be canonical.
  std::vector<Scored> score(const Indices& events, std::span<const Assignment> assignments);
  /// Returns an event's likeliest assignment among those that give each role a jet of its own.
  /// Where there are too few jets, as many as lack are lost. Its probability is calibrated.
  [[nodiscard]] Scored best(std::size_t event) const;
  [[nodiscard]] std::vector<Scored> shortlist(std::size_t event) const;

 private:
  struct Node : Scored {
    std::size_t event = 0, chosen = 0;
    bool is_listed = false;
    bool is_complete = true;  ///< As `best` asks, so far.
    std::vector<std::uint16_t> options;
    std::vector<double> log_shares, running_shares;
    Indices children;  ///< 0 for one that is not made yet.
  };

  void encode();
  void expand(const Indices& nodes);
  std::size_t child(std::size_t node, std::size_t option);
  template <class Choose>
  Indices descend(Indices nodes, const Choose& choose);
  [[nodiscard]] bool stays_complete(const Node& node, std::uint16_t object) const;
  void list_likeliest(Indices level, std::size_t beam, bool only_complete);
  void rank(std::size_t event);

  const DecayChains& chains_;
  const AssignmentNetwork* network_;
  std::span<const RecoObjects> events_;
  std::vector<std::vector<float>> states_;
  std::vector<Node> nodes_;  ///< The events' roots come first.
  /// Each event's shortlist, as nodes, and the running sums of their probabilities.
  std::vector<Indices> listed_;
  std::vector<std::vector<double>> listed_shares_;
};

}  // namespace unsmear
