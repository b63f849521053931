#pragma once

#include "unsmear/reconstruction/reconstruction.hpp"
#include "unsmear/train/named_fits.hpp"

namespace unsmear {

/// What the trainings of a reconstruction's parts share.
class PartFits {
 public:
  /// The arguments must outlive this.
  PartFits(const Analysis& analysis, const Dataset& events, std::span<const double> weights,
           NamedFits& fits, const Reconstruction* earlier = nullptr);

  /// The settings of one part that the card leaves open, for 40,000 events.
  struct Schedule {
    double epochs = 0;
    double learning_rate = 0;
    double weight_decay = 0;
    std::size_t batch_size = 256;
  };
  /// Rows to fit, each of which belongs to an event.
  struct Rows {
    Indices events, first_copies;
    std::vector<double> weights;
    double effective = 0;
  };

  [[nodiscard]] Rows rows_of(Indices events) const;
  /// Returns at most so many of the events, evenly spread, and tells if that is not all.
  [[nodiscard]] Indices at_most(std::size_t count, std::string_view learner) const;
  /// Returns a width that is `usual` for 40,000 events, and grows with their number.
  [[nodiscard]] static std::size_t width_for(const Rows& rows, std::size_t usual);

  /// `start` holds the earlier model's parameters, if there are any. Those need few and small
  /// steps.
  [[nodiscard]] FitOptions options_for(const Rows& rows, Schedule schedule, FitOptions options,
                                       std::vector<float> start = {}) const;
  NamedFits::Result fit(const std::string& name, const Rows& rows, const Schedule& schedule,
                        const std::vector<float>& start,
                        const std::function<Fit(FitOptions)>& train);

  /// Returns the stream from which an event draws its recoil.
  [[nodiscard]] Random stream_of(std::size_t event) const {
    return Random(analysis.training.seed).keyed(~7ULL).keyed(event);
  }

  const Analysis& analysis;
  const Dataset& events;
  const Reconstruction* earlier;
  NamedFits& fits;

 private:
  std::span<const double> weights_;
};

// Each of these is defined in the file of its name, and trains one part of the model.

/// `truths` has each event's canonical assignment. Appends its networks' records to `trainings`.
AssignmentNetwork train_assignment(PartFits& fits, const DecayChains& chains,
                                   std::span<const Assignment> truths,
                                   std::vector<TrainingRecord>& trainings);
/// `rows` are those of the `events`. These three use them up.
void train_steps(PartFits& fits, const Indices& events, TruthRows& rows, Reconstruction& model);
void train_labels(PartFits& fits, const Indices& events, TruthRows& rows, Reconstruction& model);
void train_correction(PartFits& fits, const Coordinates& coordinates, Reconstruction& model);

/// Returns the rows of these events.
TruthRows truth_rows(const PartFits& fits, const Reconstruction& model,
                     std::span<const std::size_t> events);

}  // namespace unsmear
