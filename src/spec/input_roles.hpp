#pragma once

#include <string>
#include <vector>

namespace unsmear {

/// What a tagger does with the entries of its card's [reco].
struct InputRoles {
  std::vector<std::string> protect;  ///< Those that cuts must not sculpt.
  std::vector<std::string> hide;     ///< Those that the classifier does not see.
  bool drops_protected = false;      ///< Whether it does not see the protected ones either.
};

}  // namespace unsmear
