#include "unsmear/dataset/fingerprints.hpp"

#include <algorithm>
#include <array>

#include "unsmear/base/input_file.hpp"
#include "unsmear/config/card.hpp"

namespace unsmear {

void add_rounded(Fingerprint& fingerprint, std::span<const double> values) {
  fingerprint.add(std::vector<float>(values.begin(), values.end()));
}

void InputFingerprint::add(const Chunk& chunk) {
  parts_.resize(3 + 2 * (chunk.objects.columns.size() + chunk.kept.columns.size()));
  auto part = parts_.begin();
  (part++)->add(chunk.flags);
  add_rounded(*part++, chunk.weights);
  (part++)->add(chunk.numbers);
  for (const Batch* batch : {&chunk.objects, &chunk.kept}) {
    for (const auto& [name, column] : batch->columns) {
      Fingerprint &values = *part++, &lengths = *part++;
      if (batch == &chunk.objects) {
        add_rounded(values, column.values);
      } else if (column.integers.empty()) {
        values.add(column.values);
      } else {
        values.add(column.integers);
      }
      for (std::size_t event = 0; event + 1 < column.offsets.size(); ++event) {
        lengths.add(std::array{static_cast<std::uint32_t>(column.count(event))});
      }
    }
  }
}

std::string InputFingerprint::text() const { return Fingerprint().add(parts_).text(); }

std::string settings_fingerprint(Analysis analysis) {
  analysis.data.files.clear();
  analysis.data.truth_files.clear();
  analysis.background.files.clear();
  return Fingerprint().add(card_text(analysis)).text();
}

std::string file_fingerprint(const std::filesystem::path& path, std::string_view role) {
  return Fingerprint().add(read_file(path, role, 1ULL << 34)).text();
}

std::string leading_events_fingerprint(const EventSchema& schema, std::span<const double> rows) {
  constexpr std::size_t leading = 10;
  return Fingerprint().add(rows.first(std::min(leading * schema.width(), rows.size()))).text();
}

}  // namespace unsmear
