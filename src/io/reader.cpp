#include "unsmear/io/reader.hpp"

#include <algorithm>

#include "unsmear/base/errors.hpp"
#include "unsmear/io/sample.hpp"

namespace unsmear {
namespace io {
namespace {

/// Several files as one. Only one is open at a time, and a second while events are counted.
class SampleReader final : public Reader {
 public:
  explicit SampleReader(std::vector<SingleSource> sources)
      : sources_(std::move(sources)), sample_(sources_, file_) {}

  std::string name() const override {
    if (sources_.size() == 1) return sources_[0].name;
    return formatted("{} and {} more", sources_[0].name, sources_.size() - 1);
  }
  std::string batch_files() const override {
    if (!batch_parts_) return formatted("'{}'", name());
    const auto [first, last] = *batch_parts_;
    const auto quoted = [&](std::size_t part) { return formatted("'{}'", source(part).name); };
    if (first == last) return quoted(first);
    return quoted(first) + (last == first + 1 ? " or " : " to ") + quoted(last);
  }
  const ColumnSchema& schema() const override { return sample_.contents().schema; }
  const std::vector<SkippedColumn>& skipped() const override { return sample_.contents().skipped; }
  const ColumnInfo* find(std::string_view name) const override {
    return sample_.contents().find(name);
  }
  const ColumnInfo& column(std::string_view name) const override { return sample_.column(name); }
  std::optional<Unit> unit() const override { return sample_.contents().unit; }

  std::optional<std::int64_t> events(std::span<const std::string> columns) override {
    const auto wanted = distinct(columns);
    std::int64_t total = 0;
    for (std::size_t i = 0; i < sample_.parts().size(); ++i) {
      auto count = sample_.parts()[i].events;
      if (!count) {
        count = reading(source(i), [&] {
          const auto other = i == current_ && file_ ? nullptr : open_source(source(i));
          const auto& file = other ? *other : *file_;
          return file.events(locate(wanted, file, source(i)));
        });
      }
      if (!count) return std::nullopt;
      total += *count;
    }
    return total;
  }

  Batch read(std::span<const std::string> columns, std::size_t max_events) override {
    const auto wanted = distinct(columns);
    std::vector<Column> read;
    read.reserve(wanted.size());
    for (const auto* info : wanted) {
      read.push_back(empty_column(*info));
      read.back().values.reserve(room_[info]);
    }

    Batch batch;
    batch_parts_.reset();
    while (batch.events < max_events && current_ < sample_.parts().size()) {
      batch.events += reading(source(current_),
                              [&] { return read_part(wanted, max_events - batch.events, read); });
    }

    for (std::size_t i = 0; i < wanted.size(); ++i) {
      const auto size = read[i].values.size();
      room_[wanted[i]] = wanted[i]->jagged ? size + size / 8 : size;
    }
    std::vector<const Column*> placed(wanted.size());
    for (const auto& name : columns) {
      const auto i = std::ranges::find(wanted, &column(name)) - wanted.begin();
      auto& place = batch.columns[name];
      if (placed[i] == nullptr) {
        place = complete(std::move(read[i]), *wanted[i]);
      } else {
        place = *placed[i];
      }
      placed[i] = &place;
    }
    return batch;
  }

 private:
  using Wanted = std::vector<const ColumnInfo*>;

  Wanted distinct(std::span<const std::string> names) const {
    Wanted wanted;
    for (const auto& name : names) {
      const auto* info = &column(name);
      sample_.require_everywhere(*info);
      if (!std::ranges::contains(wanted, info)) wanted.push_back(info);
    }
    return wanted;
  }

  const SingleSource& source(std::size_t part) const { return sample_.parts()[part].source; }

  std::vector<std::size_t> locate(const Wanted& wanted, const EventFile& file,
                                  const SingleSource& source) const {
    std::vector<std::size_t> indices;
    for (const auto* info : wanted) indices.push_back(sample_.locate(*info, file, source));
    return indices;
  }

  /// Reads up to `most` events of the current part, and moves on to the next part at its end.
  std::size_t read_part(const Wanted& wanted, std::size_t most, std::span<Column> into) {
    if (!file_) file_ = open_source(source(current_));
    const auto indices = locate(wanted, *file_, source(current_));
    std::size_t events = 0;
    for (std::size_t count = 1; count > 0 && events < most; events += count) {
      count = file_->read(indices, most - events, into);
    }
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      sample_.widen(*wanted[i], file_->contents().schema[indices[i]].storage, into[i]);
    }
    if (events > 0) batch_parts_ = {batch_parts_ ? batch_parts_->first : current_, current_};
    if (events < most) {
      file_.reset();
      ++current_;
    }
    return events;
  }

  static Column complete(Column column, const ColumnInfo& info) {
    if (!info.jagged && !info.four_vectors && !info.shape.empty()) {
      column.offsets.resize(column.items() / info.shape[0] + 1);
      for (std::size_t i = 0; i < column.offsets.size(); ++i) column.offsets[i] = i * info.shape[0];
    }
    return column;
  }

  std::vector<SingleSource> sources_;
  std::unique_ptr<EventFile> file_;
  Sample sample_;
  /// How many numbers a column's next batch is likely to have. Growing would copy them.
  std::map<const ColumnInfo*, std::size_t> room_;
  std::size_t current_ = 0;  ///< The part that `file_` belongs to.
  /// The first and the last part that gave events to the last batch.
  std::optional<std::pair<std::size_t, std::size_t>> batch_parts_;
};

}  // namespace
}  // namespace io

std::unique_ptr<Reader> open_events(const EventSources& sources) {
  if (sources.empty()) throw InputError("no input file was named");
  return std::make_unique<io::SampleReader>(expand_sources(sources));
}

}  // namespace unsmear
