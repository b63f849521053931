#pragma once

#include "unsmear/reconstruction/reconstruction.hpp"

namespace unsmear {

/// Draws of a reconstruction, before its correction has accepted any.
struct Proposals {
  enum class Grade : std::uint8_t {
    unphysical,
    /// It breaks a learned threshold, or matching it would give another assignment.
    unlike_training,
    valid,
  };

  std::vector<Grade> grades;
  std::vector<double> rows;
  std::vector<float> features;  ///< The correction's, with a row for each valid proposal.
};

/// A reconstruction at work on some usable events. No result depends on the other events.
class Reconstructor {
 public:
  /// The arguments, and the given rows, must outlive this. The coordinates have the samples'
  /// limits.
  Reconstructor(const Reconstruction& model, const Coordinates& coordinates,
                std::span<const double* const> given);

  [[nodiscard]] const RecoObjects& reco(std::size_t event) const { return events_[event]; }

  /// Draws a proposal for each of the `events`, which may recur, from its stream.
  Proposals propose(const Indices& events, std::span<Random> streams);

  /// Draws an accepted proposal in the same way. Where none is accepted for long, it chooses among
  /// those that it has drawn, and the grade tells how good that is.
  Proposals sample(const Indices& events, std::span<const Random> streams);

  /// Returns log p(truth | reco) for a truth row of each of the `events`. Z is the mean of a fixed
  /// set of draws, so it is the same in every call.
  std::vector<double> log_densities(const Indices& events, std::span<const double* const> truths);

  [[nodiscard]] const AssignmentTrees& assignments() const { return trees_; }

 private:
  void build(std::vector<PartialEvent>& partials, std::span<Random> streams,
             std::vector<bool>& is_physical) const;
  void label(std::vector<MatchedEvent>& truths, const Indices& events,
             std::span<const double* const> numbers, std::span<Random* const> streams) const;
  [[nodiscard]] bool has_energy_for(const RecoObjects& reco, const MatchedEvent& truth) const;
  /// Returns α for each proposal, which is 0 unless it is valid.
  [[nodiscard]] std::vector<double> acceptances(Proposals& proposals) const;
  double mean_acceptance(std::size_t event);
  /// Returns log(p Z) for each of the rows, which it uses up.
  std::vector<double> unnormalised(const Indices& events, TruthRows& rows);
  /// Returns that for a truth from before the radiation.
  double over_recoils(std::size_t event, const double* truth);

  const Reconstruction& model_;
  const Coordinates& coordinates_;
  std::vector<RecoObjects> events_;
  AssignmentTrees trees_;
};

}  // namespace unsmear
