// Comes before MadGraph's code in a plug-in, and stands in for its reader of param cards.

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace unsmear_mg {
double value_of(const std::string& name);
}

class SLHAReader {
 public:
  SLHAReader(const std::string& = "") {}

  double get_block_entry(std::string block, const std::vector<int>& indices, double = 0) {
    for (char& c : block) c = c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
    for (const int index : indices) block += "." + std::to_string(index);
    return unsmear_mg::value_of(block);
  }
  double get_block_entry(const std::string& block, int index, double = 0) {
    return get_block_entry(block, std::vector<int>{index});
  }
};
