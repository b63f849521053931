#include "program.hpp"

namespace unsmear::test {
namespace {

TEST_F(Program, BashCompletesCommandsAndTheirOptions) {
  const auto completions = [&](const std::string& words) {
    return shell(std::format(R"(bash -c 'eval "$(unsmear --completion)"; COMP_WORDS=(unsmear {})
      COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _unsmear; echo "${{COMPREPLY[*]}}"')", words)).out;
  };
  EXPECT_EQ(completions("in"), "inspect init\n");
  EXPECT_EQ(completions("unfold model --s"), "--samples --shard --set --seed\n");
  EXPECT_EQ(completions("train --d"), "--data --device\n");
  EXPECT_EQ(completions("unfold mo"), "\n");
}

}  // namespace
}  // namespace unsmear::test
