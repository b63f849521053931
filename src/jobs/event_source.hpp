#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "unsmear/base/monitor.hpp"
#include "unsmear/events/chart.hpp"
#include "unsmear/events/output_columns.hpp"
#include "unsmear/events/paired_sample.hpp"
#include "unsmear/jobs/bound_reader.hpp"
#include "unsmear/jobs/cut_flow.hpp"
#include "unsmear/jobs/truth_index.hpp"

namespace unsmear {

/// Consecutive events of the input.
struct Chunk {
  std::size_t first = 0;  ///< The row of the first.
  std::vector<std::uint8_t> flags;
  std::vector<double> weights;
  Batch kept;      ///< The columns that pass through.
  Indices usable;  ///< The events without flags.
  Batch objects;   ///< The card's objects, in the usable events alone.

  /// The usable events as rows.
  [[nodiscard]] PairedSample paired(const Side& truth, const Side& reco) const;
};

/// Builds the card's objects from the files of `analysis.data`, and applies its selection.
class EventSource {
 public:
  /// With `truth` alone, no reco object or selection applies.
  enum class Sides { reco, truth, both };
  /// Real data has no weight column.
  enum class Weight { required, optional };

  /// Files to which a model is applied may lack the training's weight, but not one that is named
  /// for them.
  static Weight weight_for(const Analysis& applied, const Analysis& trained) {
    return applied.data.weight == trained.data.weight ? Weight::optional : Weight::required;
  }

  EventSource(const Analysis& analysis, Sides sides, Weight weight, const Monitor& monitor);

  /// Nothing at the end. There it throws InputError if no event was usable.
  std::optional<Chunk> next(std::size_t events = chunk_events);

  /// The first `most` usable events, after which it summarises. A side that is not read is an empty
  /// `Side`. `rows`, unless null, is given their rows in the files.
  PairedSample read_rows(const Side& truth, const Side& reco,
                         std::size_t most = std::numeric_limits<std::size_t>::max(),
                         std::vector<std::int64_t>* rows = nullptr);

  void show_progress() const;

  /// Tells the monitor the cut flow, and of any invalid events with what becomes of them.
  void summarise(std::string_view their_fate = "they are not used") const;

  [[nodiscard]] std::string name() const { return reco_.reader().name(); }
  [[nodiscard]] std::int64_t total() const { return total_; }  ///< 0 where it is not known.
  [[nodiscard]] const CutFlow& cut_flow() const { return cut_flow_; }
  [[nodiscard]] Unit unit() const { return reco_.unit(); }
  [[nodiscard]] bool is_weighted() const { return weight_.has_value(); }
  [[nodiscard]] const Schema& kept() const { return kept_; }
  [[nodiscard]] std::vector<OutputColumn> output_columns(const Side& truth) const;

 private:
  struct Bound {
    std::string name;
    std::string where;  ///< The card's key.
    Expression expression;
    std::vector<std::string> filter_inputs;
  };

  void build(std::span<const Bound> objects, const BoundReader& reader, const Batch& columns,
             Batch& into) const;
  void read_joined_truth();
  void add_truth(const Batch& columns, Chunk& chunk);
  void select(const Batch& columns, Chunk& chunk);
  void check_objects(Chunk& chunk);

  const Analysis& analysis_;
  const Monitor& monitor_;
  BoundReader reco_;
  std::optional<BoundReader> joined_;
  std::optional<TruthIndex> index_;
  Batch joined_truth_;
  std::vector<Bound> truth_objects_, reco_objects_, cuts_;
  std::optional<Expression> weight_;
  Schema kept_;
  CutFlow cut_flow_;
  std::size_t row_ = 0;
  std::int64_t total_ = 0;
  std::int64_t invalid_ = 0;
};

}  // namespace unsmear
