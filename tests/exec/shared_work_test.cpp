#include "unsmear/exec/shared_work.hpp"

#include <fstream>

#include "support/scratch.hpp"
#include "unsmear/base/input_file.hpp"
#include "unsmear/base/output_file.hpp"

namespace unsmear::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;

std::string joined(const WorkUnits& work_units) {
  std::string text = work_units.context();
  for (std::size_t number = 0; number < work_units.size(); ++number) text += work_units[number];
  return text;
}

const Merger merger("squares", [](const WorkUnits& work_units, const MergeOptions&,
                                  const Monitor&) { return joined(work_units); });

const std::string whole = "squares: 0 1 4 9 16 25 36";

class SharedWork : public testing::Test {
 protected:
  /// It is interrupted once it has made `most` work units.
  std::string run(const std::string& output, const Sharing& sharing, std::size_t most = 100) {
    made.clear();
    work.make = [&](std::size_t number) {
      made.push_back(number);
      return formatted(" {}", number * number);
    };
    const Monitor monitor{.cancelled = [&] { return made.size() == most; }};
    return share_out(work, sharing, folder / output, monitor, joined);
  }

  void make_shards(std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      EXPECT_EQ(run(formatted("s{}", i), {Shard{i, count}}), "");
    }
  }

  [[nodiscard]] std::string merged(std::vector<std::string> names) const {
    for (auto& name : names) name = folder / name;
    return merge_shards({.shards = names, .output = folder / "out"}, {});
  }

  [[nodiscard]] std::string bytes(const std::string& name) const {
    return read_file(folder / name, "file", 1 << 20);
  }

  Scratch folder;
  Work work{"squares", Identity{{"seed", "1"}}, "squares:", 7};
  std::vector<std::size_t> made;
};

TEST_F(SharedWork, ShardsInAnyOrderGiveTheWholeResult) {
  EXPECT_EQ(run("out", {}), whole);
  EXPECT_EQ(folder.files(), 0);
  make_shards(3);
  EXPECT_THAT(made, ElementsAre(2, 5));
  EXPECT_EQ(merged({"s2", "s0", "s1"}), whole);
  make_shards(9);
  EXPECT_TRUE(made.empty());
  EXPECT_EQ(merged({"s*"}), whole);
}

TEST_F(SharedWork, AResumedRunMakesOnlyWhatItsCheckpointLacks) {
  EXPECT_THROW(run("out", {}, 4), Cancelled);
  const auto checkpoint = bytes("out.checkpoint");
  // A kill may come after any byte.
  std::size_t remade = work.count;
  for (std::size_t size = 0; size <= checkpoint.size(); ++size) {
    std::ofstream(folder / "out.checkpoint") << checkpoint.substr(0, size);
    ASSERT_EQ(run("out", {.resume = true}), whole) << size;
    ASSERT_LE(remade - made.size(), 1) << size;
    remade = made.size();
  }
  EXPECT_THAT(made, ElementsAre(4, 5, 6));
  EXPECT_EQ(folder.files(), 0);

  auto damaged = checkpoint;
  damaged[damaged.rfind(" 4") + 1] = '5';
  write_file(folder / "out.checkpoint", damaged);
  EXPECT_EQ(run("out", {.resume = true}), whole);
  EXPECT_THAT(made, ElementsAre(2, 3, 4, 5, 6));
}

TEST_F(SharedWork, AShardResumesToTheSameFile) {
  make_shards(2);
  EXPECT_THROW(run("again", {Shard{0, 2}}, 2), Cancelled);
  EXPECT_THAT([&] { std::ignore = merged({"again.checkpoint", "s1"}); },
              refuses("finish that job with --resume"));
  EXPECT_THAT([&] { run("again", {Shard{1, 2}, true}); }, refuses("shard (1/2 against 0/2)"));
  run("again", {Shard{0, 2}, true});
  EXPECT_THAT(made, ElementsAre(4, 6));
  EXPECT_EQ(bytes("again"), bytes("s0"));
}

TEST_F(SharedWork, NoOtherRunTakesOrSpoilsACheckpoint) {
  work.input = [] { return "first"; };
  work.take = [&](std::size_t, std::string_view) {
    EXPECT_THAT([&] { share_out(work, {}, folder / "out", {}, joined); }, refuses("another run"));
  };
  EXPECT_THROW(run("out", {}, 2), Cancelled);
  work.take = nullptr;
  const auto checkpoint = bytes("out.checkpoint");

  EXPECT_THROW(run("out", {}, 0), Cancelled);
  work.input = [] { return "second"; };
  EXPECT_THAT([&] { run("out", {.resume = true}); }, refuses("in input"));
  work.identity["seed"] = "2";
  EXPECT_THAT([&] { run("out", {.resume = true}); }, refuses("seed (2 against 1)"));
  EXPECT_EQ(bytes("out.checkpoint"), checkpoint);

  EXPECT_EQ(run("out", {}), whole);
  EXPECT_EQ(made.size(), work.count);
}

TEST_F(SharedWork, ARunWithoutResumeKeepsTheEarlierCheckpointUntilItsResultIsWhole) {
  EXPECT_THROW(run("out", {}, 4), Cancelled);
  const auto checkpoint = bytes("out.checkpoint");
  EXPECT_THROW(run("out", {}, 2), Cancelled);
  work.identity["seed"] = "2";
  EXPECT_THROW(run("out", {}, 6), Cancelled);
  EXPECT_EQ(bytes("out.checkpoint"), checkpoint);

  work.identity["seed"] = "1";
  EXPECT_THROW(run("out", {.resume = true}, 1), Cancelled);
  EXPECT_THAT(made, ElementsAre(4));
  EXPECT_THROW(run("out", {}, 6), Cancelled);
  EXPECT_EQ(run("out", {.resume = true}), whole);
  EXPECT_THAT(made, ElementsAre(6));
  EXPECT_EQ(folder.files(), 0);
}

TEST_F(SharedWork, AnotherProgramsFileWithACheckpointsNameIsLeftAlone) {
  write_file(folder / "out.checkpoint", "notes");
  EXPECT_THAT([&] { run("out", {.resume = true}); }, refuses("cannot resume"));
  EXPECT_EQ(run("out", {}), whole);
  EXPECT_EQ(bytes("out.checkpoint"), "notes");
  EXPECT_EQ(folder.files(), 1);
}

TEST_F(SharedWork, MergeNamesEveryMissingDoubledAndMismatchedShard) {
  make_shards(7);
  fs::copy(folder / "s1", folder / "copy");
  run("half", {Shard{0, 2}});
  work.identity["seed"] = "2";
  run("stranger", {Shard{0, 7}});
  EXPECT_THAT([&] { std::ignore = merged({"stranger", "half", "s1", "copy", "s2", "s6"}); },
              AllOf(refuses("stranger' (shard 0/7) is mismatched"), refuses("seed (2 against 1)"),
                    refuses("number of shards (2 against 7)"), refuses("shard 1/7 is doubled"),
                    refuses("copy'"), refuses("shards 0/7, 3/7 to 5/7 are missing")));
  EXPECT_THAT([&] { std::ignore = merged({"s[0-5]"}); }, refuses("shard 6/7 is missing"));
  EXPECT_THAT([&] { run("s1", {Shard{2, 7}}); }, refuses("holds shard 1/7"));
}

TEST_F(SharedWork, MergeRefusesAShardWithAnyByteChangedOrLost) {
  make_shards(2);
  const auto shard = bytes("s0");
  const auto attempt = [&](const std::string& content) {
    std::ofstream(folder / "s0") << content;
    std::ignore = merged({"s0", "s1"});
  };
  for (std::size_t place = 0; place < shard.size(); ++place) {
    auto changed = shard;
    changed[place] ^= 4;
    ASSERT_THAT([&] { attempt(changed); }, refuses("s0")) << place;
    ASSERT_THAT([&] { attempt(shard.substr(0, place)); }, refuses("s0")) << place;
  }
  EXPECT_THAT([&] { attempt(shard + shard); }, refuses("s0"));
}

}  // namespace
}  // namespace unsmear::test
