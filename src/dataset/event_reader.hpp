#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "unsmear/base/monitor.hpp"
#include "unsmear/dataset/bound_reader.hpp"
#include "unsmear/dataset/cut_flow.hpp"
#include "unsmear/dataset/truth_index.hpp"
#include "unsmear/event/dataset.hpp"
#include "unsmear/event/output_columns.hpp"
#include "unsmear/mapping/phase_space.hpp"

namespace unsmear {

/// Consecutive events of the input.
struct Chunk {
  std::size_t first = 0;  ///< The input row of the first event.
  std::vector<std::uint8_t> flags;
  std::vector<double> weights;
  Batch kept;                         ///< The columns that pass through.
  Indices usable;                     ///< The events without flags.
  Batch objects;                      ///< The card's objects, in the usable events alone.
  std::vector<std::int64_t> numbers;  ///< Those of `data.event_number`, or none.
};

/// Builds the card's objects from the files of `analysis.data`, and applies its selection.
class EventReader {
 public:
  /// Which objects are built: those that a model is given, those that it samples, or both. The
  /// selection applies only where the level on which it cuts is read.
  enum class Levels { given, sampled, both };
  /// Says whether the files must have `data.weight`. Real data has no weight column.
  enum class Weight { required, optional };

  /// Files to which a model is applied may lack the training's weight, but not one that is named
  /// for them.
  static Weight weight_for(const Analysis& applied, const Analysis& trained) {
    return applied.data.weight == trained.data.weight ? Weight::optional : Weight::required;
  }

  EventReader(const Analysis& analysis, Levels levels, Weight weight, const Monitor& monitor);

  /// Returns the next events, or nothing at the end. There it throws InputError if none was usable.
  std::optional<Chunk> next(std::size_t events = chunk_events);

  /// Returns the chunk's usable events as rows. A level that is not read has an empty schema.
  [[nodiscard]] Dataset rows_of(const Chunk& chunk, const EventSchema& truth,
                                const EventSchema& reco) const;

  /// Returns the first `max_events` usable events with their `file_rows`, and then summarises.
  Dataset read_rows(const EventSchema& truth, const EventSchema& reco,
                    std::size_t max_events = std::numeric_limits<std::size_t>::max());

  void show_progress() const;

  /// Tells the monitor the cut flow, and of any invalid events with what becomes of them.
  void summarise(std::string_view their_fate = "they are not used") const;

  [[nodiscard]] std::string name() const { return files_.reader().name(); }
  [[nodiscard]] std::int64_t total() const { return total_; }  ///< Returns 0 if it is unknown.
  [[nodiscard]] const CutFlow& cut_flow() const { return cut_flow_; }
  [[nodiscard]] Unit unit() const { return files_.unit(); }
  [[nodiscard]] bool is_weighted() const { return weight_.has_value(); }
  [[nodiscard]] const ColumnSchema& kept() const { return kept_; }
  [[nodiscard]] std::vector<OutputColumn> output_columns(const EventSchema& sampled) const;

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
  void add_sampled(const Batch& columns, Chunk& chunk);
  void select(const Batch& columns, Chunk& chunk);
  void check_objects(Chunk& chunk);

  const Analysis& analysis_;
  const Monitor& monitor_;
  BoundReader files_;
  /// The files of `data.truth_files`. Only tasks that sample the truth can have them.
  std::optional<BoundReader> joined_;
  std::optional<TruthIndex> index_;
  Batch joined_truth_;
  std::vector<Bound> sampled_objects_, given_objects_, cuts_;
  std::optional<Expression> weight_, number_;
  ColumnSchema kept_;
  CutFlow cut_flow_;
  std::size_t row_ = 0;
  std::int64_t total_ = 0;
  std::int64_t invalid_ = 0;
};

}  // namespace unsmear
