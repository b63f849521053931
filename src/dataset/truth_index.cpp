#include "unsmear/dataset/truth_index.hpp"

#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/setting.hpp"
#include "unsmear/base/text.hpp"

namespace unsmear {
namespace {

std::vector<std::int64_t> identifier(std::span<const std::string> names, const Batch& batch,
                                     std::size_t event) {
  std::vector<std::int64_t> key;
  for (const auto& name : names) {
    const Column& column = batch.columns.at(name);
    if (column.event(event).size() != 1) {
      throw InputError("data.join: '{}' is not one number for each event", name);
    }
    const double value = column.event(event)[0];
    if (value != std::floor(value) || (column.integers.empty() && std::abs(value) >= 0x1p53)) {
      throw InputError("data.join: '{}' holds {}, which is not an exact whole number", name, value);
    }
    key.push_back(column.integers.empty() ? static_cast<std::int64_t>(value)
                                          : column.integers[column.first(event)]);
  }
  return key;
}

[[noreturn]] void refuse_twin(Level level, std::span<const std::string> names,
                              std::span<const std::int64_t> key) {
  std::vector<std::string> parts;
  parts.reserve(key.size());
  for (std::size_t i = 0; i < key.size(); ++i) {
    parts.push_back(formatted("{} = {}", names[i], key[i]));
  }
  throw InputError(
      "data.join: two {} events have {}; add a column that tells them apart, such as the run "
      "number",
      spelling(level), join(parts));
}

}  // namespace

TruthIndex::TruthIndex(std::span<const std::string> join, BoundReader& truth, BoundReader& reco) {
  for (const auto& name : join) {
    in_context("data.join", [&] {
      truth_columns_.push_back(truth.use(name).name);
      reco_columns_.push_back(reco.use(name).name);
    });
  }
}

void TruthIndex::add(const Batch& truth) {
  for (std::size_t event = 0; event < truth.events; ++event) {
    const auto [place, is_new] =
        entries_.emplace(identifier(truth_columns_, truth, event), Entry{entries_.size()});
    if (!is_new) refuse_twin(Level::truth, truth_columns_, place->first);
  }
}

std::optional<std::size_t> TruthIndex::claim(const Batch& reco, std::size_t event) {
  const auto found = entries_.find(identifier(reco_columns_, reco, event));
  if (found == entries_.end()) return std::nullopt;
  if (found->second.claimed) refuse_twin(Level::reco, reco_columns_, found->first);
  found->second.claimed = true;
  return found->second.row;
}

}  // namespace unsmear
