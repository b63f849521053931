#include "unsmear/jobs/piece_log.hpp"

#include "unsmear/base/bytes.hpp"
#include "unsmear/jobs/checkpoint.hpp"
#include "unsmear/jobs/outputs.hpp"

namespace unsmear {
namespace fs = std::filesystem;
namespace {

/// Jobs that were all given one output would each replace the last one's work.
fs::path checked_output(const fs::path& output, const Label& label) {
  if (!label.shard) return output;
  const OutputFile trial(output);
  if (!fs::exists(output) || !RecordFile(output, RecordFile::Mode::read).has_signature()) {
    return output;
  }
  std::optional<Shard> earlier;
  try {
    earlier = PieceFile::survey(output).label.shard;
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

}  // namespace

PieceLog::PieceLog(const fs::path& output, const Label& label, const std::string& context,
                   bool resume, const Monitor& monitor)
    : output_(checked_output(output, label)),
      context_(context),
      file_(checkpoint_of(output), RecordFile::Mode::write),
      content_{file_.path(), label} {
  // A kill may come before even the label is whole.
  const bool is_blank =
      file_.size() < RecordFile::start ||
      (file_.has_signature() && file_.size() < 4096 && !file_.peek(RecordFile::start));
  if (is_blank) {
    if (resume) tell_of_missing_checkpoint(file_.path(), monitor);
    try {
      begin();
    } catch (const std::exception&) {
      remove();
      throw;
    }
  } else if (resume) {
    take_over(monitor);
  } else {
    warn_of_unused_checkpoint(file_.path(), monitor);
  }
}

PieceLog::~PieceLog() {
  if (size() == 0) abandon();
}

void PieceLog::begin() {
  is_ours_ = true;
  content_.context = file_.write(RecordFile::start, record::label, pack(content_.label));
  end_ = file_.write(content_.context, record::context, pack(context_));
}

void PieceLog::take_over(const Monitor& monitor) {
  const auto& path = file_.path();
  if (!file_.has_signature()) refuse_to_resume(path, "command or release");
  const auto found = in_context("cannot resume", [&] { return PieceFile::survey(path); });
  const auto ours = with_shard(content_.label), theirs = with_shard(found.label);
  if (ours != theirs) refuse_to_resume(path, differences(ours, theirs));

  // All from the first damaged record on is made again.
  if (file_.read(found.context, record::context)) {
    content_.context = found.context;
    for (const auto place : found.places) {
      monitor.stop_if_cancelled();
      if (!file_.read(place, record::piece)) break;
      content_.places.push_back(place);
      end_ = file_.peek(place).value().after(place);
    }
  }
  monitor.note(formatted("resuming from '{}', which holds {} finished pieces of the work",
                         path.string(), size()));
}

Piece PieceLog::resumed(std::size_t turn, const std::string& input) {
  auto piece = content_.read_piece(turn);
  if (piece.input != input) refuse_to_resume(file_.path(), "input");
  taken_ = turn + 1;
  return piece;
}

void PieceLog::append(const Piece& piece) {
  if (end_ == 0) begin();
  const auto next = file_.write(end_, record::piece, pack(piece));
  content_.places.push_back(std::exchange(end_, next));
  taken_ = size();
}

Pieces PieceLog::pieces(const std::string& context) const {
  PieceFile taken = content_;
  taken.places.resize(taken_);
  return {{std::move(taken)}, context};
}

void PieceLog::close_as_shard(const Closing& closing) {
  if (end_ == 0) begin();
  // An input that has since lost its end leaves pieces over.
  if (taken_ < size()) refuse_to_resume(file_.path(), "input");
  file_.write(end_, record::closing, pack(closing));
  file_.flush();
  OutputFile shard(output_);
  std::error_code on_another_disk;
  fs::rename(file_.path(), shard.path(), on_another_disk);
  if (on_another_disk) {
    fs::copy_file(file_.path(), shard.temporary(), fs::copy_options::overwrite_existing);
    shard.commit();
    remove();
  }
  is_ours_ = false;
}

void PieceLog::remove() {
  std::error_code ignored;
  fs::remove(file_.path(), ignored);
  is_ours_ = false;
}

void PieceLog::abandon() {
  if (is_ours_) remove();
}

}  // namespace unsmear
