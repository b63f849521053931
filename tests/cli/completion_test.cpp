#include "program.hpp"

namespace unsmear::test {
namespace {

TEST_F(Program, BashCompletesCommandsAndTheirOptions) {
  write_file(folder / "complete", R"script(source <(unsmear --completion)
    COMP_WORDS=(unsmear "$@") COMP_CWORD=$#
    _unsmear
    echo "${COMPREPLY[*]}")script");
  EXPECT_EQ(shell("bash complete in").out, "inspect init\n");
  EXPECT_EQ(shell("bash complete unfold model --s").out, "--samples --shard --set --seed\n");
  EXPECT_EQ(shell("bash complete train --d").out, "--data --device\n");
  EXPECT_EQ(shell("bash complete unfold mo").out, "\n");
}

}  // namespace
}  // namespace unsmear::test
