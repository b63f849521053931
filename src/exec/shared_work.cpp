#include "unsmear/exec/shared_work.hpp"

#include <chrono>

#include "unsmear/base/version.hpp"
#include "unsmear/exec/ranks/ranks.hpp"
#include "unsmear/exec/unit_log.hpp"

// Of N shards, shard i has the work units i, i + N, i + 2N, ..., and its ranks take those in turn.
// So nobody needs to know how many there are, and rank 0 gets them in order, holding one at a time.

namespace unsmear {
namespace {

/// A run that meets bad input leaves no file behind, unless that would lose this much work.
constexpr std::chrono::minutes worth_keeping(1);

std::size_t rank_count(const Sharing& sharing) {
  return sharing.ranks != nullptr ? sharing.ranks->size() : 1;
}

std::string input_of(const Work& work) { return work.input ? work.input() : ""; }

/// Calls `visit(number, turn)` for the work units of the run or shard, whose turns count from 0.
void for_each_unit(const Work& work, const Sharing& sharing, const Monitor& monitor,
                   const std::function<void(std::size_t, std::size_t)>& visit) {
  const auto [index, count] = sharing.shard.value_or(Shard());
  for (std::size_t number = 0; work.advance ? work.advance(number) : number < work.count;
       ++number) {
    if (number % count != index) continue;
    monitor.stop_if_cancelled();
    visit(number, number / count);
  }
}

void work_for_rank_0(const Work& work, const Label& label, const Sharing& sharing,
                     const Monitor& monitor) {
  Ranks& ranks = *sharing.ranks;
  Identity theirs;
  std::size_t saved = 0;
  unpack(ranks.orders(monitor), theirs, saved);
  if (theirs != label.identity) {
    throw InputError("it differs from rank 0 in {}; all ranks need the same files and --threads",
                     differences(label.identity, theirs));
  }
  for_each_unit(work, sharing, monitor, [&](std::size_t number, std::size_t turn) {
    if (turn >= saved && turn % ranks.size() == ranks.rank()) {
      ranks.give(pack(WorkUnit{number, input_of(work), work.make(number)}));
    }
  });
}

WorkUnit unit_of_rank(std::size_t rank, std::size_t number, const Work& work, Ranks& ranks,
                      const Monitor& monitor) {
  WorkUnit work_unit;
  const auto bytes = ranks.take(rank, monitor);
  if (bytes) unpack(*bytes, work_unit);
  if (!bytes || work_unit.number != number || work_unit.input != input_of(work)) {
    throw InputError("rank {} reads other input than rank 0; every machine must see the same files",
                     rank);
  }
  return work_unit;
}

void gather(const Work& work, const Sharing& sharing, UnitLog& log, const Monitor& monitor) {
  const auto [index, count] = sharing.shard.value_or(Shard());
  const auto total = static_cast<std::int64_t>((work.count + count - 1 - index) / count);
  const std::size_t saved = log.size();
  for_each_unit(work, sharing, monitor, [&](std::size_t number, std::size_t turn) {
    WorkUnit work_unit;
    if (turn < saved) {
      work_unit = log.resumed(turn, input_of(work));
    } else {
      if (!work.stage.empty()) {
        monitor.progress({work.stage, static_cast<std::int64_t>(turn), total});
      }
      const std::size_t rank = turn % rank_count(sharing);
      work_unit = rank == 0 ? WorkUnit{number, input_of(work), work.make(number)}
                            : unit_of_rank(rank, number, work, *sharing.ranks, monitor);
      log.append(work_unit);
    }
    if (work.take) work.take(number, work_unit.bytes);
  });
}

}  // namespace

bool Sharing::writes() const { return ranks == nullptr || ranks->rank() == 0; }

std::size_t Sharing::stride() const { return shard.value_or(Shard()).count * rank_count(*this); }

std::string share_out(const Work& work, const Sharing& sharing, const std::filesystem::path& output,
                      const Monitor& monitor, const Finish& finish) {
  Label label{work.identity, sharing.shard};
  if (label.shard && label.shard->index >= label.shard->count) {
    throw InputError("there is no shard {}; they count from 0", label.shard->text());
  }
  label.identity["command"] = work.command;
  label.identity["release"] = version();
  if (!work.advance) label.identity["amount of work"] = std::to_string(work.count);
  if (!sharing.writes()) {
    work_for_rank_0(work, label, sharing, monitor);
    return "";
  }

  const auto started = std::chrono::steady_clock::now();
  UnitLog log(output, label, work.context, sharing.resume, monitor);
  try {
    try {
      if (sharing.ranks != nullptr) sharing.ranks->start(pack(label.identity, log.size()), monitor);
      gather(work, sharing, log, monitor);
      if (sharing.ranks != nullptr) sharing.ranks->dismiss();
      if (sharing.shard) {
        log.close_as_shard({log.size(), input_of(work),
                            work.warnings ? *work.warnings : std::vector<std::string>()});
        monitor.wrote(output,
                      formatted("wrote shard {} to '{}'; `unsmear merge` makes the result of all",
                                sharing.shard->text(), output.string()));
        return "";
      }
      auto result = finish(log.work_units());
      log.finish();
      return result;
    } catch (const Cancelled&) {
      // Another rank's failure reaches this one as a request to stop.
      if (sharing.ranks != nullptr) sharing.ranks->rethrow_failure();
      throw;
    }
  } catch (const Cancelled&) {
    if (log.size() == 0) throw;
    throw Cancelled("interrupted; add --resume to go on from here");
  } catch (const InputError&) {
    if (std::chrono::steady_clock::now() - started < worth_keeping) log.abandon();
    throw;
  }
}

}  // namespace unsmear
