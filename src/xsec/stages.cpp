#include "unsmear/xsec/stages.hpp"

#include <cstring>

#include "unsmear/base/bytes.hpp"

namespace unsmear {

// The tensor holds the number of packed bytes, and then those bytes.

Stages::Stages(const FitOptions& options) : save_(options.save_checkpoint) {
  if (!options.resume) return;
  const auto& words = options.resume->get<std::int64_t>("stages");
  require_intact(!words.empty() && static_cast<std::size_t>(words[0]) <= 8 * (words.size() - 1));
  unpack({reinterpret_cast<const char*>(words.data() + 1), static_cast<std::size_t>(words[0])},
         results_);
}

std::string Stages::next(const std::function<std::string()>& make) {
  if (done_ == results_.size()) {
    results_.push_back(make());
    if (save_) {
      const auto bytes = pack(results_);
      std::vector<std::int64_t> words(2 + bytes.size() / 8);
      words[0] = std::ssize(bytes);
      std::memcpy(&words[1], bytes.data(), bytes.size());
      TensorFile state;
      state.put("stages", std::move(words));
      save_(state);
    }
  }
  return results_[done_++];
}

}  // namespace unsmear
