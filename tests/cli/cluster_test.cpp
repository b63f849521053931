#include <cmath>
#include <cstring>

#include "program.hpp"

namespace unsmear::test {
namespace {

using testing::HasSubstr;
using testing::Not;

std::size_t count(const std::string& text, const std::string& words) {
  std::size_t found = 0;
  for (auto at = text.find(words); at != text.npos; at = text.find(words, at + 1)) ++found;
  return found;
}

class Cluster : public Program {
 protected:
  Cluster() {
    const std::string models = UNSMEAR_SOURCE "/tests/models/";
    std::filesystem::create_symlink(models + "unfold_1.safetensors", folder / "zw");
    std::filesystem::create_symlink(models + "measure_1.safetensors", folder / "thj");
    std::filesystem::create_symlink(example("data/zw_demo_test.h5"), folder / "zw.h5");
  }

  /// The ranks talk through shared memory alone, and to mpirun over the loopback interface.
  [[nodiscard]] std::string mpirun(int ranks) const {
    return formatted(
        "TMPDIR={0} HOME={0} {1}/mpirun --allow-run-as-root --host localhost:{2} --bind-to none "
        "--mca pml ob1 --mca btl self,sm --mca coll ^ucc --mca osc ^ucx "
        "--timeout 120 -n {2} ",
        logs.path().string(), UNSMEAR_TOOLS, ranks);
  }

  Outcome on_ranks(int ranks, const std::string& arguments) const {  // NOLINT(*-nodiscard)
    auto outcome = shell(mpirun(ranks) + "unsmear " + arguments);
    EXPECT_EQ(outcome.status, 0) << arguments << '\n' << outcome.err;
    return outcome;
  }

  /// Writes s0.shard, s1.shard and so on, side by side.
  void make_shards(int shards, const std::string& arguments) const {
    std::string script;
    for (int i = 0; i < shards; ++i) {
      script += formatted("unsmear {0} --shard {1}/{2} -o s{1}.shard || echo failed &\n", arguments,
                          i, shards);
    }
    const auto outcome = shell(script + "wait");
    EXPECT_EQ(outcome.out, "") << outcome.err;
  }

  void expect_same_bits(const std::string& one, const std::string& other,
                        const std::vector<std::string>& names) const {
    for (const auto& name : names) {
      const auto a = column(one, name).values, b = column(other, name).values;
      ASSERT_FALSE(a.empty());
      ASSERT_EQ(a.size(), b.size()) << name << " in " << other;
      EXPECT_EQ(std::memcmp(a.data(), b.data(), a.size() * sizeof a[0]), 0)
          << name << " in " << other;
    }
  }

  /// The first events of the bundled sample, of which every tenth holds a NaN.
  void write_reco(const std::string& name, std::size_t events, double scale = 1) const {
    auto values = column("zw.h5", "detector").values;
    values.resize(events * 16);
    for (double& value : values) value *= scale;
    for (std::size_t event = 0; event < events; event += 10) values[16 * event] = NAN;
    write_events(name, {{"detector", Storage::float32, false, {4, 4}}},
                 {events, {{"detector", Column::lists(values, 4, 4)}}});
  }
};

TEST_F(Cluster, UnfoldsAlikeInOneProcessOnRanksAndInShards) {
  write_reco("data.h5", 700);
  const std::string command = "unfold zw data.h5 -n 400 --threads 1";
  const auto alone = succeed(command + " -o one.h5 -q");
  EXPECT_THAT(alone.err, HasSubstr("70 of 700 events hold NaN"));

  const auto ranks = on_ranks(2, command + " -o ranks.h5");
  EXPECT_EQ(count(ranks.err, "hold NaN"), 1) << ranks.err;
  EXPECT_EQ(count(ranks.err, "wrote 400 samples for each of 700 events"), 1) << ranks.err;
  expect_same_bits("one.h5", "ranks.h5", {"parton", "flags"});

  make_shards(2, command);
  expect_refused("inspect s0.shard", "it is a shard");
  // Neither the model nor the input is needed any more.
  std::filesystem::remove(folder / "zw");
  std::filesystem::remove(folder / "data.h5");
  EXPECT_EQ(succeed("merge s1.shard s0.shard -o merged.h5 -q").err, alone.err);
  expect_same_bits("one.h5", "merged.h5", {"parton", "flags"});
  succeed("merge s*.shard -o merged.parquet");
  expect_same_bits("one.h5", "merged.parquet", {"parton"});
  EXPECT_EQ(column("merged.parquet", "event").values.back(), 699);
  expect_refused("merge s*.shard -o s0.shard", "would replace the input");
}

TEST_F(Cluster, MergeTellsInputsApartByTheirContent) {
  write_reco("data.h5", 20);
  std::filesystem::copy(folder / "data.h5", folder / "moved.h5");
  write_reco("other.h5", 20, 1.001);
  ASSERT_EQ(shell("unsmear unfold zw data.h5 --shard 0/2 -o a & "
                  "unsmear unfold zw moved.h5 --shard 1/2 -o b & "
                  "unsmear unfold zw other.h5 --shard 1/2 --seed 3 -o c & "
                  "unsmear unfold zw data.h5 --shard 1/2 -n 7000 -o d & wait; "
                  "unsmear merge a b -o out.csv")
                .status,
            0);
  expect_refused("merge a c -o out.h5",
                 "'c' (shard 1/2) is mismatched: it differs from 'a' in input, and in seed (3 "
                 "against 1)");
  expect_refused("merge a d -o out.h5", "it differs from 'a' in samples (7000 against 20)\n");
  expect_refused("merge a b out.csv -o out.h5", "'out.csv' is not a shard");
  expect_refused("unfold zw data.h5 --shard 2/2 -o e", "from 0 to N - 1");
}

TEST_F(Cluster, RanksThatAreKilledResumeInOneProcess) {
  write_reco("data.h5", 1000);
  const std::string command = "unfold zw data.h5 -n 800 --threads 1 -o ";
  // Rank 1 dies once the checkpoint holds a piece, which has 8 MB.
  write_file(folder / "doomed", R"sh(
    test $OMPI_COMM_WORLD_RANK = 0 || {
      until test -n "$(find out.h5.checkpoint -size +9000k 2>/dev/null)"; do sleep 0.01; done
      kill -KILL $$
    } &
    exec "$@")sh");
  const auto killed = shell("unsmear " + command + "one.h5 -q &\n" + mpirun(2) +
                            "sh doomed unsmear " + command + "out.h5; echo $?; wait");
  EXPECT_EQ(killed.out, "137\n") << killed.err;
  EXPECT_FALSE(std::filesystem::exists(folder / "out.h5"));
  EXPECT_THAT(succeed(command + "out.h5 --resume").err,
              testing::ContainsRegex("holds [1-6] finished"));
  expect_same_bits("one.h5", "out.h5", {"parton", "flags"});
  EXPECT_FALSE(std::filesystem::exists(folder / "out.h5.checkpoint"));
}

TEST_F(Cluster, AnErrorEndsAllRanksAndIsToldOnce) {
  write_reco("data.h5", 20);
  std::filesystem::create_directory(folder / "elsewhere");
  std::filesystem::copy(folder / "zw", folder / "elsewhere/zw");
  write_reco("elsewhere/data.h5", 20, 1.001);
  write_file(folder / "apart", R"(test $OMPI_COMM_WORLD_RANK = 0 || cd elsewhere; exec "$@")");
  const auto files = folder.files();
  for (const auto& [command, words] : std::vector<std::pair<std::string, std::string>>{
           {"unsmear unfold zw", "is required"},
           {"unsmear unfold zw none.h5 -o out.h5", "no such file"},
           {"sh apart unsmear unfold zw zw.h5 -n 100 -o out.h5", "rank 1 on "},
           {"sh apart unsmear unfold zw data.h5 -n 10000 -o out.h5", "rank 1 reads other input"}}) {
    const auto outcome = shell(mpirun(2) + command);
    EXPECT_EQ(outcome.status, 2) << command;
    EXPECT_EQ(count(outcome.err, "error: "), 1) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr(words));
    EXPECT_EQ(folder.files(), files) << command;
  }
}

TEST_F(Cluster, OneRankRunsWhatIsNotSharedOutAndRanksMayShareAShard) {
  const auto training =
      on_ranks(2, "train " + example("zw_flow.toml") +
                      " --data zw.h5 -o model --set training.steps=20 --threads 1");
  EXPECT_EQ(count(training.err, "runs it alone"), 1) << training.err;
  EXPECT_EQ(count(training.err, "wrote 'model'"), 1) << training.err;

  const std::string command = "generate model -n 70000 --threads 1 ";
  on_ranks(2, command + "--shard 0/2 -o a");
  ASSERT_EQ(shell(formatted("unsmear {0} -o one.root & unsmear {0} --shard 1/2 -o b && "
                            "unsmear merge a b -o merged.root && wait $!",
                            command))
                .status,
            0);
  expect_same_bits("one.root", "merged.root", {"parton", "log_density"});
}

TEST_F(Cluster, MeasuresAlikeAndMergeGivesTheFit) {
  for (const char* copy : {"a.h5", "b.h5", "c.h5", "d.h5"}) {
    std::filesystem::copy_file(UNSMEAR_SOURCE "/tests/models/thj_events.h5", folder / copy);
  }
  const std::string command =
      "measure thj a.h5 b.h5 c.h5 d.h5 --threads 1 --set fit.most_points=256 --set "
      "fit.precision=0.1 "
      "--set fit.luminosity=1 -q";
  const auto alone = succeed(command + " -o one.h5 --json one.json");
  EXPECT_THAT(alone.out, HasSubstr("alpha = "));
  EXPECT_EQ(on_ranks(2, command + " -o ranks.h5").out, alone.out);
  make_shards(2, command);
  const auto merged = succeed("merge s*.shard -o merged.h5 --json merged.json --threads 1 -q");
  EXPECT_EQ(merged.out, alone.out);
  EXPECT_EQ(merged.err, alone.err);
  EXPECT_EQ(bytes("merged.json"), bytes("one.json"));
  for (const char* other : {"ranks.h5", "merged.h5"}) {
    expect_same_bits("one.h5", other, {"log_likelihood", "relative_error", "flags", "points"});
  }
}

TEST_F(Cluster, SimulatesAlikeThoughNoShardKnowsWhatTheOthersSelect) {
  const auto build = std::filesystem::path(UNSMEAR_PROGRAM).parent_path().parent_path();
  if (!exists(build / "libexec/unsmear-simulate")) GTEST_SKIP() << "UNSMEAR_SIMULATE is off";
  write_file(folder / "card.toml", R"toml(
    keep_failed = false
    delphes.card = "ATLAS"
    selection.central = "all(abs(pz(hard) / p(hard))[hard.status == 1] < 0.5)"
    truth.muons = "hard[hard.status == 1]"
    [pythia]
    "Beams:idA" = 11
    "Beams:idB" = -11
    "Beams:eCM" = 30
    "PDF:lepton" = false
    "WeakSingleBoson:ffbar2gmZ" = true
    "23:onMode" = false
    "23:onIfAny" = 13)toml");
  const std::string command = "simulate card.toml -n 2000 --threads 1";
  const auto summary = [](const Outcome& outcome) {
    return outcome.err.substr(outcome.err.find("cut flow"));
  };
  const auto alone = summary(succeed(command + " -o out.h5"));
  std::filesystem::rename(folder / "out.h5", folder / "one.h5");
  EXPECT_EQ(summary(on_ranks(2, command + " -o out.h5")), alone);
  expect_same_bits("one.h5", "out.h5", {"muons"});
  std::filesystem::remove(folder / "out.h5");
  make_shards(2, command);
  EXPECT_EQ(summary(succeed("merge s*.shard -o out.h5")), alone);
  expect_same_bits("one.h5", "out.h5", {"muons"});
}

TEST_F(Cluster, ARunWithoutMpirunLoadsNoMpi) {
  const auto loaded = shell("LD_DEBUG=files unsmear inspect zw").err;
  EXPECT_THAT(loaded, HasSubstr("libhdf5"));
  EXPECT_THAT(loaded, Not(HasSubstr("libmpi")));
}

}  // namespace
}  // namespace unsmear::test
