#include "unsmear/exec/unit_log.hpp"

#include "unsmear/base/bytes.hpp"
#include "unsmear/base/input_file.hpp"
#include "unsmear/base/output_file.hpp"

namespace unsmear {
namespace fs = std::filesystem;
namespace {

/// Jobs that were all given one output would each replace the last one's work.
fs::path checked_output(const fs::path& output, const Label& label) {
  if (!label.shard) return output;
  const OutputFile probe(output);
  if (!fs::exists(output) || !RecordFile(output, RecordFile::Mode::read).has_signature()) {
    return output;
  }
  std::optional<Shard> earlier;
  try {
    earlier = UnitFile::survey(output).label.shard;
  } catch (const InputError&) {
    return output;  // A damaged shard is there to be replaced.
  }
  if (earlier && earlier->index != label.shard->index) {
    throw InputError("'{}' holds shard {}; give each shard an output of its own", output.string(),
                     earlier->text());
  }
  return output;
}

Identity with_shard(const Label& label) {
  Identity identity = label.identity;
  if (label.shard) identity["shard"] = label.shard->text();
  return identity;
}

ExamineCheckpoint compare_with_label(const Label& label) {
  return [ours = with_shard(label)](const fs::path& path) -> std::optional<SavedWork> {
    try {
      const auto found = UnitFile::survey(path);
      return SavedWork{static_cast<double>(found.places.size()),
                       differences(ours, with_shard(found.label))};
    } catch (const InputError&) {
      return std::nullopt;
    }
  };
}

CheckpointPlace place_log(const fs::path& output, const Label& label, bool resume,
                          const Monitor& monitor) {
  for (const auto& path : checkpoints_beside(output)) {
    // Taking the lock fails where another run is at work. A kill may come before even the label is
    // whole.
    const RecordFile file(path, RecordFile::Mode::write);
    if (file.size() < 4096 && !file.peek(RecordFile::start) &&
        RecordFile::signature.starts_with(
            read_file(path, "checkpoint", 4096).substr(0, RecordFile::start))) {
      fs::remove(path);
    }
  }
  return place_checkpoint(output, resume, compare_with_label(label), monitor);
}

}  // namespace

UnitLog::UnitLog(const fs::path& output, const Label& label, const std::string& context,
                 bool resume, const Monitor& monitor)
    : output_(checked_output(output, label)),
      context_(context),
      place_(place_log(output, label, resume, monitor)),
      file_(place_.path, RecordFile::Mode::write),
      content_{file_.path(), label} {
  if (place_.resumes) {
    take_over(monitor);
    return;
  }
  try {
    begin();
  } catch (const std::exception&) {
    abandon();
    throw;
  }
}

UnitLog::~UnitLog() {
  if (size() == 0) abandon();
}

void UnitLog::begin() {
  is_ours_ = true;
  content_.context = file_.write(RecordFile::start, record::label, pack(content_.label));
  end_ = file_.write(content_.context, record::context, pack(context_));
}

void UnitLog::take_over(const Monitor& monitor) {
  const auto& path = file_.path();
  const auto found = UnitFile::survey(path);

  // All from the first damaged record on is made again.
  if (file_.read(found.context, record::context)) {
    content_.context = found.context;
    for (const auto place : found.places) {
      monitor.stop_if_cancelled();
      if (!file_.read(place, record::work_unit)) break;
      content_.places.push_back(place);
      end_ = file_.peek(place).value().after(place);
    }
  }
  monitor.note(
      formatted("resuming from '{}', which holds {} finished work units", path.string(), size()));
}

WorkUnit UnitLog::resumed(std::size_t turn, const std::string& input) {
  auto work_unit = content_.read_unit(turn);
  if (work_unit.input != input) refuse_to_resume(file_.path(), "input");
  taken_ = turn + 1;
  return work_unit;
}

void UnitLog::append(const WorkUnit& work_unit) {
  if (end_ == 0) begin();
  const auto next = file_.write(end_, record::work_unit, pack(work_unit));
  content_.places.push_back(std::exchange(end_, next));
  taken_ = size();
}

WorkUnits UnitLog::work_units() const {
  UnitFile taken = content_;
  taken.places.resize(taken_);
  return {{std::move(taken)}, context_};
}

void UnitLog::close_as_shard(const Closing& closing) {
  if (end_ == 0) begin();
  // An input that has since lost its end leaves work units over.
  if (taken_ < size()) refuse_to_resume(file_.path(), "input");
  file_.write(end_, record::closing, pack(closing));
  file_.flush();
  OutputFile shard(output_);
  std::error_code on_another_disk;
  fs::rename(file_.path(), shard.path(), on_another_disk);
  if (on_another_disk) {
    fs::copy_file(file_.path(), shard.temporary(), fs::copy_options::overwrite_existing);
    shard.commit();
  }
  finish();
}

void UnitLog::finish() {
  is_ours_ = false;
  remove_checkpoints(output_, compare_with_label(content_.label));
}

void UnitLog::abandon() {
  std::error_code ignored;
  if (std::exchange(is_ours_, false)) fs::remove(file_.path(), ignored);
}

}  // namespace unsmear
