#include "unsmear/io/reader.hpp"

#include <algorithm>

#include "unsmear/base/errors.hpp"
#include "unsmear/io/silence.hpp"
#include "unsmear/io/source.hpp"

namespace unsmear {
namespace io {
namespace {

/// Runs `action` on a file, and makes one InputError of whatever its library says or throws.
template <class Action>
auto reading(const Source& source, const Action& action) {
  try {
    const Silence silence;
    return action();
  } catch (const InputError&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw InputError("cannot read '{}': it is corrupt, or too large for the memory", source.name());
  } catch (const std::exception& error) {
    throw InputError("cannot read '{}': {}", source.name(), error.what());
  }
}

std::string form_of(const ColumnInfo& info) {
  std::string form = info.jagged ? "(events, any" : "(events";
  for (const auto length : info.shape) form += formatted(", {}", length);
  return form + (info.four_vectors ? ") of four-vectors" : ")");
}

/// Several files as one. Only one is open at a time, and a second while events are counted.
class Sample final : public Reader {
 public:
  explicit Sample(std::vector<Source> sources) : sources_(std::move(sources)) {
    // A bad file is best refused before hours are spent on those before it.
    for (const auto& source : sources_) reading(source, [&] { return format_of(source.path); });
    file_ = reading(sources_[0], [&] { return open_source(sources_[0]); });
    first_ = file_->contents();
  }

  std::string name() const override {
    if (sources_.size() == 1) return sources_[0].name();
    return formatted("{} and {} more", sources_[0].name(), sources_.size() - 1);
  }
  const Schema& schema() const override { return first_.schema; }
  const std::vector<SkippedColumn>& skipped() const override { return first_.skipped; }
  const ColumnInfo* find(std::string_view name) const override { return first_.find(name); }
  const ColumnInfo& column(std::string_view name) const override {
    return first_.column(name, sources_[0].name());
  }
  std::optional<MomentumUnit> unit() const override { return first_.unit; }

  std::optional<std::int64_t> events(std::span<const std::string> columns) override {
    const auto wanted = distinct(columns);
    std::int64_t total = 0;
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      const auto count = reading(sources_[i], [&] {
        const auto other = i == current_ && file_ ? nullptr : open_source(sources_[i]);
        const auto& file = other ? *other : *file_;
        return file.events(locate(wanted, file.contents(), sources_[i]));
      });
      if (!count) return std::nullopt;
      total += *count;
    }
    return total;
  }

  Batch read(std::span<const std::string> columns, std::size_t most_events) override {
    const auto wanted = distinct(columns);
    std::vector<Column> read;
    read.reserve(wanted.size());
    for (const auto* info : wanted) {
      read.push_back(empty_column(*info));
      read.back().values.reserve(room_[info]);
    }

    Batch batch;
    while (batch.events < most_events && current_ < sources_.size()) {
      reading(sources_[current_], [&] {
        if (!file_) file_ = open_source(sources_[current_]);
        const auto indices = locate(wanted, file_->contents(), sources_[current_]);
        while (batch.events < most_events) {
          const auto count = file_->read(indices, most_events - batch.events, read);
          if (count == 0) {
            file_.reset();
            ++current_;
            break;
          }
          batch.events += count;
        }
      });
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
      if (!std::ranges::contains(wanted, info)) wanted.push_back(info);
    }
    return wanted;
  }

  /// Where the wanted columns are in a file, which must hold them as the first file does.
  std::vector<std::size_t> locate(const Wanted& wanted, const Contents& contents,
                                  const Source& source) const {
    if (first_.unit && contents.unit && first_.unit != contents.unit) {
      fail("its momenta are in another unit than those of '{}'", sources_[0].name());
    }
    std::vector<std::size_t> indices;
    for (const auto* info : wanted) {
      const auto& here = contents.column(info->name, source.name());
      if (here.jagged != info->jagged || here.shape != info->shape ||
          here.four_vectors != info->four_vectors) {
        fail("its column '{}' has the shape {}, but {} in '{}'", here.name, form_of(here),
             form_of(*info), sources_[0].name());
      }
      indices.push_back(&here - contents.schema.data());
    }
    return indices;
  }

  static Column complete(Column column, const ColumnInfo& info) {
    // One file may hold integers where another holds real numbers.
    if (column.integers.size() != column.values.size()) column.integers.clear();
    if (!info.jagged && !info.four_vectors && !info.shape.empty()) {
      column.offsets.resize(column.items() / info.shape[0] + 1);
      for (std::size_t i = 0; i < column.offsets.size(); ++i) column.offsets[i] = i * info.shape[0];
    }
    return column;
  }

  std::vector<Source> sources_;
  Contents first_;
  /// How many numbers a column's next batch is likely to have. Growing would copy them.
  std::map<const ColumnInfo*, std::size_t> room_;
  std::size_t current_ = 0;
  std::unique_ptr<EventFile> file_;
};

}  // namespace
}  // namespace io

std::unique_ptr<Reader> open_events(std::span<const std::string> sources) {
  if (sources.empty()) throw InputError("no input file was named");
  return std::make_unique<io::Sample>(io::resolve(sources));
}

std::vector<std::filesystem::path> files_of(std::span<const std::string> sources) {
  std::vector<std::filesystem::path> files;
  for (auto& source : io::resolve(sources)) files.push_back(std::move(source.path));
  return files;
}

std::vector<std::string> expand_sources(std::span<const std::string> sources) {
  std::vector<std::string> names;
  for (const auto& source : io::resolve(sources)) names.push_back(source.name());
  return names;
}

std::vector<std::string> trees_of(const std::filesystem::path& file) {
  return io::reading({.path = file}, [&] {
    return io::format_of(file) == io::Format::root ? io::list_root_trees(file)
                                                   : std::vector<std::string>();
  });
}

}  // namespace unsmear
