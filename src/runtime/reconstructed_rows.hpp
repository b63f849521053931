#pragma once

#include "unsmear/reconstruction/reconstructor.hpp"
#include "unsmear/runtime/model_parts.hpp"

namespace unsmear {

std::vector<AssignedCollection> collections_of(const DecayChains& chains);

/// Does the work of a `Model` whose sampler is a reconstruction, for a batch of reco rows.
class ReconstructedRows {
 public:
  /// It takes its arguments as `Conditioned` does. They must outlive this.
  ReconstructedRows(const ModelParts& model, std::span<const double> given,
                    std::span<std::uint8_t> flags, RecoProfile* profile = nullptr,
                    std::span<const double> weights = {});

  void sample(const Draw& draw, std::span<double> truth, std::span<std::uint8_t> flags,
              BestAssignments* best) const;
  [[nodiscard]] std::vector<double> log_densities(std::span<const double> truth,
                                                  std::size_t repeats) const;
  [[nodiscard]] std::vector<int> match(std::span<const double> truth, std::size_t repeats) const;
  [[nodiscard]] BestAssignments best() const;

 private:
  /// Calls work(reconstructor, its events' numbers) for a few of the usable events at a time.
  void in_tiles(const auto& work) const;
  [[nodiscard]] BestAssignments no_best() const;
  void write_best(const Reconstructor& reconstructor, std::span<const std::size_t> numbers,
                  BestAssignments& best) const;
  void write(const RecoObjects& reco, const Assignment& objects, int* places) const;

  const Reconstruction& model_;
  const Coordinates& coordinates_;
  std::size_t events_;
  Indices usable_;
  std::vector<const double*> rows_;  ///< Those of the usable events.
};

}  // namespace unsmear
