#include <algorithm>

#include "unsmear/base/text.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/exec/shared_work.hpp"
#include "unsmear/io/provenance.hpp"
#include "unsmear/io/reader.hpp"

namespace unsmear {
namespace {

auto& mergers() {
  static std::map<std::string, std::pair<Merger::Function, Merger::Takes>> by_command;
  return by_command;
}

UnitFile read_shard(const std::filesystem::path& path) {
  auto file = UnitFile::survey(path);
  if (!file.label.shard) {
    throw InputError("'{}' is the checkpoint of a run without --shard; finish that with --resume",
                     path.string());
  }
  if (!file.closing || file.closing->work_units != file.places.size()) {
    throw InputError("'{}' is shard {}, but {}", path.string(), file.label.shard->text(),
                     path.filename().string().find(".checkpoint") != std::string::npos
                         ? "only its checkpoint; finish that job with --resume"
                         : "is truncated or damaged; copy it or make it again");
  }
  return file;
}

Identity identity_of(const UnitFile& shard) {
  Identity identity = shard.label.identity;
  identity["number of shards"] = std::to_string(shard.label.shard->count);
  identity["input"] += shard.closing->input;
  return identity;
}

/// Drops the shards that differ from most, and says how each does.
void sort_out_strangers(std::vector<UnitFile>& shards, std::vector<std::string>& faults) {
  std::map<Identity, std::size_t> votes;
  for (const auto& shard : shards) ++votes[identity_of(shard)];
  const auto usual = std::ranges::max_element(
      shards, {}, [&](const auto& one) { return votes[identity_of(one)]; });
  const auto identity = identity_of(*usual);
  const auto name = usual->path.string();
  std::erase_if(shards, [&](const UnitFile& shard) {
    const auto own = identity_of(shard);
    if (own == identity) return false;
    faults.push_back(formatted("'{}' (shard {}) is mismatched: it differs from '{}' in {}",
                               shard.path.string(), shard.label.shard->text(), name,
                               differences(own, identity)));
    return true;
  });
}

/// `shards` are in the order of their indices.
void find_gaps_and_doubles(std::span<const UnitFile> shards, std::vector<std::string>& faults) {
  const std::size_t count = shards[0].label.shard->count;
  std::vector<std::string> gaps;
  std::size_t next = 0, missing = 0;
  const auto skip_to = [&](std::size_t index) {
    if (index <= next) return;
    missing += index - next;
    gaps.push_back(Shard{next, count}.text() +
                   (index == next + 1 ? "" : " to " + Shard{index - 1, count}.text()));
  };
  for (std::size_t i = 0; i < shards.size(); ++i) {
    const Shard& shard = *shards[i].label.shard;
    if (shard.index < next) {
      faults.push_back(formatted("shard {} is doubled: it is given as '{}' and as '{}'",
                                 shard.text(), shards[i - 1].path.string(),
                                 shards[i].path.string()));
    }
    skip_to(shard.index);
    next = shard.index + 1;
  }
  skip_to(count);
  if (missing > 0) {
    faults.push_back(missing == 1 ? formatted("shard {} is missing", gaps[0])
                                  : formatted("shards {} are missing", join(gaps)));
  }
}

/// Returns all the shards of one run, in order. Whatever is wrong with them is told at once, so
/// that one round of jobs can mend it.
std::vector<UnitFile> read_shards(std::span<const std::filesystem::path> paths,
                                  const Monitor& monitor) {
  std::vector<UnitFile> shards;
  std::vector<std::string> faults;
  for (const auto& path : paths) {
    monitor.stop_if_cancelled();
    try {
      shards.push_back(read_shard(path));
    } catch (const InputError& error) {
      faults.emplace_back(error.what());
    }
  }
  if (!shards.empty()) {
    std::ranges::stable_sort(shards, {}, [](const auto& one) { return one.label.shard->index; });
    sort_out_strangers(shards, faults);
    find_gaps_and_doubles(shards, faults);
  }
  if (faults.empty()) return shards;
  throw InputError("cannot merge:{}{}", faults.size() == 1 ? " " : "\n  ", join(faults, "\n  "));
}

}  // namespace

Merger::Merger(const std::string& command, Function finish, Takes takes) {
  mergers()[command] = {std::move(finish), takes};
}

std::string merge_shards(const MergeOptions& options, const Monitor& monitor) {
  if (options.shards.empty()) throw InputError("no shard was named");
  auto inputs = files_of(options.shards);
  auto shards = read_shards(inputs, monitor);
  const auto& identity = shards[0].label.identity;
  const auto command = provenance_of(identity, "command");
  const auto release = provenance_of(identity, "release");
  if (release != version() || !mergers().contains(command)) {
    throw InputError(
        "the shards are of `{}` in unsmear {}; merge them with the program that made them", command,
        release);
  }
  const auto& [finish, takes] = mergers().at(command);
  for (const auto& [name, is_stray] : {std::pair{"--json", !takes.json && !options.json.empty()},
                                       {"--plugin", !takes.plugin && !options.plugin.empty()}}) {
    if (is_stray) throw InputError("the shards of `{}` are merged without {}", command, name);
  }

  inputs.push_back(options.plugin);
  if (!takes.folder) check_outputs({options.output, options.json}, inputs);
  for (const auto& warning : shards[0].closing->warnings) monitor.warn(warning);
  auto context = shards[0].read_context();
  return finish({std::move(shards), std::move(context)}, options, monitor);
}

}  // namespace unsmear
