#pragma once

#include "unsmear/exec/checkpoint.hpp"
#include "unsmear/exec/unit_files.hpp"
#include "unsmear/io/record_file.hpp"

namespace unsmear {

/// The checkpoint of shared work: its finished work units, in order.
class UnitLog {
 public:
  /// Throws InputError where a checkpoint of `output` is in use, or where `resume` finds only those
  /// of other jobs.
  UnitLog(const std::filesystem::path& output, const Label& label, const std::string& context,
          bool resume, const Monitor& monitor);
  /// Removes this run's checkpoint if it holds no work unit.
  ~UnitLog();
  UnitLog(const UnitLog&) = delete;
  UnitLog& operator=(const UnitLog&) = delete;

  [[nodiscard]] std::size_t size() const { return content_.places.size(); }

  /// Returns a work unit of the earlier run. Throws InputError unless that had read the same
  /// `input`.
  [[nodiscard]] WorkUnit resumed(std::size_t turn, const std::string& input);
  void append(const WorkUnit& work_unit);

  /// Returns the work units that this run has taken, by `resumed` or `append`.
  [[nodiscard]] WorkUnits work_units() const;
  /// Makes it the output.
  void close_as_shard(const Closing& closing);

  /// Removes it and all earlier ones, once the output is whole.
  void finish();
  /// Removes it, unless it holds an earlier run's work.
  void abandon();

 private:
  void begin();
  void take_over(const Monitor& monitor);

  std::filesystem::path output_;
  const std::string& context_;
  CheckpointPlace place_;
  RecordFile file_;
  UnitFile content_;
  std::uint64_t end_ = 0;  ///< The end of this run's last record, or 0 while it has none.
  std::size_t taken_ = 0;
  bool is_ours_ = false;  ///< The file at its path holds only what this process has written.
};

}  // namespace unsmear
