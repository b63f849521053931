#include "unsmear/base/bytes.hpp"

#include <map>
#include <vector>

#include "support/scratch.hpp"

namespace unsmear::test {
namespace {

struct Replica {
  std::map<std::string, std::vector<float>> counts;
  std::optional<std::pair<int, bool>> stop;
  std::vector<std::string> notes;

  bool operator==(const Replica&) const = default;
};

auto fields(Replica& replica) { return std::tie(replica.counts, replica.stop, replica.notes); }

TEST(Bytes, GiveBackNestedValuesAndRefuseAnyOtherLength) {
  const std::vector<Replica> replicas{{{{"pt", {1.5, -2}}, {"", {}}}, {{-3, true}}, {"a", ""}}, {}};
  const auto bytes = pack(replicas, 0.25);
  std::vector<Replica> again(3);
  double number = 0;
  unpack(bytes, again, number);
  EXPECT_EQ(again, replicas);
  EXPECT_EQ(number, 0.25);

  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THAT([&] { unpack(bytes.substr(0, size), again, number); }, refuses("damaged"));
  }
  EXPECT_THAT([&] { unpack(bytes + '\0', again, number); }, refuses("damaged"));
  EXPECT_THAT([&] { unpack(pack(~0ULL), again); }, refuses("damaged"));
}

}  // namespace
}  // namespace unsmear::test
