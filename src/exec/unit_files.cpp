#include "unsmear/exec/unit_files.hpp"

#include <algorithm>
#include <limits>

#include "unsmear/base/bytes.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/io/record_file.hpp"

namespace unsmear {
namespace {

template <class Value>
Value read_record(const RecordFile& file, std::uint64_t place, std::uint32_t kind) {
  const auto bytes = file.read(place, kind);
  if (!bytes) {
    throw InputError("'{}' is damaged or truncated at byte {}; copy it or make it again",
                     file.path().string(), place);
  }
  Value value;
  in_context(formatted("'{}'", file.path().string()), [&] { unpack(*bytes, value); });
  return value;
}

}  // namespace

std::string differences(const Identity& own, const Identity& other) {
  // A fingerprint or a long text tells the reader nothing.
  constexpr std::size_t longest_shown = 15;
  Identity both = own;
  both.insert(other.begin(), other.end());
  std::vector<std::string> names;
  for (const auto& [name, any] : both) {
    const auto value = [&](const Identity& identity) {
      return identity.contains(name) ? identity.at(name) : "none";
    };
    const std::string ours = value(own), theirs = value(other);
    if (ours == theirs) continue;
    auto text = std::max(ours.size(), theirs.size()) > longest_shown
                    ? name
                    : formatted("{} ({} against {})", name, ours, theirs);
    if (name == "command") return text;
    names.push_back(std::move(text));
  }
  return join(names, ", and in ");
}

UnitFile UnitFile::survey(const std::filesystem::path& path) {
  const RecordFile file(path, RecordFile::Mode::read);
  if (!file.has_signature()) {
    throw InputError("'{}' is {}", path.string(),
                     file.size() == 0 ? "empty, or no file"
                                      : "not a shard; only a command with --shard writes one");
  }
  UnitFile result{path, read_record<Label>(file, RecordFile::start, record::label)};
  const auto& shard = result.label.shard;
  require_intact(!shard || shard->index < shard->count);
  result.context = file.peek(RecordFile::start).value().after(RecordFile::start);
  for (auto place = result.context; const auto found = file.peek(place);
       place = found->after(place)) {
    if (place == result.context) continue;
    if (found->kind == record::closing && found->after(place) == file.size()) {
      result.closing = read_record<Closing>(file, place, record::closing);
    }
    if (found->kind != record::work_unit) break;
    result.places.push_back(place);
  }
  return result;
}

std::string UnitFile::read_context() const {
  return read_record<std::string>({path, RecordFile::Mode::read}, context, record::context);
}

// A file is open only meanwhile, as there may be more shards than a process can hold open.
WorkUnit UnitFile::read_unit(std::size_t turn) const {
  auto work_unit =
      read_record<WorkUnit>({path, RecordFile::Mode::read}, places.at(turn), record::work_unit);
  const auto [index, count] = label.shard.value_or(Shard());
  if (work_unit.number != index + turn * count) {
    throw InputError("'{}' is damaged: its work units are out of order", path.string());
  }
  return work_unit;
}

WorkUnits::WorkUnits(std::vector<UnitFile> files, std::string context)
    : files_(std::move(files)),
      context_(std::move(context)),
      size_(std::numeric_limits<std::size_t>::max()) {
  // Where the work has no fixed end, some shards have gone further than others.
  for (std::size_t i = 0; i < files_.size(); ++i) {
    size_ = std::min(size_, i + files_[i].places.size() * files_.size());
  }
}

std::string WorkUnits::operator[](std::size_t number) const {
  require_intact(number < size_);
  return files_[number % files_.size()].read_unit(number / files_.size()).bytes;
}

}  // namespace unsmear
