// Builds the examples as an experiment would: against the installed package.

#include "cli/program.hpp"
#include "unsmear/base/four_vector.hpp"

namespace unsmear::test {
namespace {

using testing::HasSubstr;

class Embedding : public Program {
 protected:
  /// Builds an example in the folder "build", and runs `command`.
  [[nodiscard]] std::string build_and_run(const std::string& name,
                                          const std::string& command) const {
    succeed("train " + example("zw.toml") + " -o model --set training.steps=200");
    const auto outcome =
        shell(formatted("set -e; PATH='{0}':$PATH\n"
                        "cmake --install '{1}' --prefix package >&2\n"
                        "cmake -S '{2}' -B build -G Ninja -DCMAKE_CXX_COMPILER=g++ "
                        "-DCMAKE_PREFIX_PATH=\"$PWD/package;{0}/..\" >&2\n"
                        "cmake --build build >&2\n{3}",
                        UNSMEAR_TOOLS, UNSMEAR_BUILD, example(name), command));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }

  static double number_after(const std::string& words, const std::string& text) {
    return std::stod(text.substr(text.find(words) + words.size()));
  }
};

TEST_F(Embedding, APlainProjectNeedsNeitherLibTorchNorRoot) {
  const auto out =
      build_and_run("embed", "build/unfold_one_event model; ldd build/unfold_one_event");
  EXPECT_NEAR(number_after("unfolded W mass", out), 80.4, 3);
  EXPECT_THAT(out, HasSubstr("libhwy"));
  // The installed headers need no others of ours.
  const auto headers =
      shell(formatted("find package/include -name '*.hpp' | sed 's/.*/#include \"&\"/' | '{}/g++' "
                      "-std=c++20 -fsyntax-only -I. -Ipackage/include -xc++ -",
                      UNSMEAR_TOOLS));
  EXPECT_EQ(headers.status, 0) << headers.err;
  for (const char* library : {"libtorch", "libCore", "libhdf5", "omp.so"}) {
    EXPECT_THAT(out, testing::Not(HasSubstr(library)));
  }
}

TEST_F(Embedding, RDataFrameGivesTheProgramsSamples) {
  const auto detector = column(example("data/zw_demo_test.h5"), "detector");
  Batch tree{detector.events(), {{"detector", detector}}};
  for (std::size_t e = 0; e < tree.events; ++e) {
    tree.columns["event"].values.push_back(static_cast<double>(e));
  }
  write_events("events.root",
               {{"detector", Storage::float32, false, {16}}, {"event", Storage::int64}}, tree);

  const auto out = build_and_run("rdataframe", "build/unfold_tree model events.root");
  succeed("unfold model " + example("data/zw_demo_test.h5") + " -n 20 -o out.h5");
  const auto partons = column("out.h5", "parton").values;
  double sum = 0;
  for (std::size_t i = 0; i < partons.size(); i += 16) {
    sum += (FourVector::load(&partons[i + 8]) + FourVector::load(&partons[i + 12])).mass();
  }
  EXPECT_NEAR(number_after("W mass", out), sum / static_cast<double>(20 * tree.events), 3e-5);
}

}  // namespace
}  // namespace unsmear::test
