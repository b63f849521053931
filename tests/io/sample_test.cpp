#include <cmath>
#include <highfive/H5File.hpp>

#include "io/helpers.hpp"
#include "unsmear/io/provenance.hpp"

namespace unsmear::test {
namespace {

namespace fs = std::filesystem;

Column whole_numbers(const Integers& integers, bool are_unsigned = false) {
  Column column{.integers = integers};
  for (const auto i : integers) {
    column.values.push_back(are_unsigned ? static_cast<double>(static_cast<std::uint64_t>(i))
                                         : static_cast<double>(i));
  }
  return column;
}

TEST(Paths, AreLiteralInEveryFormat) {
  const Scratch scratch;
  const auto bystander = save(scratch / "run", "notes");
  for (const std::string name : {"run#2", "run?x=1", "$HOME", "~", "a:b", "a.root", "a.zip#b",
                                 "100%d", "a b;1", "[ab]*", "a\\b", "root:"}) {
    fs::create_directory(scratch / name);
    for (const std::string extension : {".root", ".h5", ".parquet", ".csv"}) {
      const auto path = scratch / formatted("{0}/{0}{1}", name, extension);
      SCOPED_TRACE(path);
      const auto writer = create_writer(path, {.per_event = {{"x"}}, .provenance = {{"a", "b"}}});
      writer->write({2, {{"x", {.values = {1, 2}}}}}, {});
      writer->finish();
      EXPECT_EQ(read_column(extension == ".root" ? path + ":events" : path, "x").values,
                (Values{1, 2}));
      EXPECT_EQ(read_provenance(path).contains("a"), extension != ".csv");
    }
    EXPECT_EQ(open(scratch / (name + "/*"))->events(), 8) << name;
  }
  EXPECT_EQ(load(bystander), "notes");
  EXPECT_EQ(scratch.files(), 13);
}

TEST(Paths, ArePatternsOnlyWhereNoFileHasTheirName) {
  const Scratch scratch;
  for (const auto* name : {"run[1]/a.csv", "run1/a.csv", "run1/b.csv", "run2/a[1].csv"}) {
    fs::create_directories(fs::path(scratch / name).parent_path());
    save(scratch / name, "x\n1\n");
  }
  const auto files = [&](const char* pattern) {
    const auto each = expand_sources(Names{scratch / pattern});
    return EventSources(each.begin(), each.end()).names();
  };
  const auto with_tree = expand_sources(Names{scratch / "run1/?.csv:events"}).at(1);
  EXPECT_EQ(with_tree.path, scratch / "run1/b.csv");
  EXPECT_EQ(with_tree.tree, "events");
  EXPECT_EQ(files("run[1]/*.csv"), Names{scratch / "run[1]/a.csv"});
  EXPECT_EQ(files("run[12]/?.csv"), (Names{scratch / "run1/a.csv", scratch / "run1/b.csv"}));
  EXPECT_EQ(files("run*/a[1].csv"), Names{scratch / "run2/a[1].csv"});
  EXPECT_THAT([&] { files("run[1]/b.csv"); }, refuses("no file"));
}

TEST(Sample, GivesEachColumnTheWidestTypeInEitherOrder) {
  const Scratch scratch;
  struct Part {
    Storage storage;
    Column column;
  };
  using enum Storage;
  const Part single{float32, {.values = {0.5}}}, precise{float64, {.values = {0.1}}};
  const Part small{int32, whole_numbers({16777217})}, negative{int32, whole_numbers({-1})};
  const Part wide{int64, whole_numbers({(1LL << 53) + 1})};
  const Part positive{uint64, whole_numbers({3})}, huge{uint64, whole_numbers({-1}, true)};
  const auto sample = [&](const Part& a, const Part& b) {
    write_table(scratch / "a.h5", {"x", a.storage}, a.column);
    write_table(scratch / "b.parquet", {"x", b.storage}, b.column);
    return scratch / "[ab].*";
  };
  for (auto [a, b, expected] : {std::tuple{single, precise, float64},
                                {single, small, float64},
                                {small, wide, int64},
                                {wide, huge, uint64},
                                {negative, positive, int64}}) {
    for (int order = 0; order < 2; ++order, std::swap(a, b)) {
      const auto source = sample(a, b);
      const auto info = open(source)->column("x");
      EXPECT_EQ(info.storage, expected);
      auto both = a.column;
      both.append(b.column);
      const auto copy =
          read_column(write_table(scratch / "c.h5", info, read_column(source, "x")), "x");
      EXPECT_EQ(copy.values, both.values);
      EXPECT_EQ(copy.integers, both.integers);
    }
  }
  EXPECT_THAT(reading(sample(single, wide), {"x"}),
              refuses("b.parquet': its column 'x' holds 9007199254740993, which would be rounded"));

  save(scratch / "1.csv", "id,x\n1,\n");
  save(scratch / "2.csv", "id,x\n2,9007199254740993\n");
  EXPECT_EQ(open(scratch / "*.csv")->column("x").storage, nullable_int64);
  const auto gaps = read_column(scratch / "*.csv", "x");
  EXPECT_TRUE(std::isnan(gaps.values[0]));
  EXPECT_EQ(gaps.integers[1], 9007199254740993);
}

TEST(Sample, TakesNoEventsAndNoTypesFromEmptyFiles) {
  const Scratch scratch;
  const ColumnInfo info{"weight", Storage::float32, false, {2}};
  const auto full = write_table(scratch / "full.h5", info, Column::lists({1, 2}, 2));
  HighFive::File(scratch / "bare.h5", HighFive::File::Create).flush();
  {
    HighFive::File file(scratch / "counted.h5", HighFive::File::Create);
    file.createDataSet("weight", Values{});
    file.createDataSet("cut_flow", Values{100, 0});
  }
  for (const auto& empty : {
           write_table(scratch / "a.h5", {"weight"}, {}),
           write_table(scratch / "a.root", {"weight"}, {}),
           write_table(scratch / "a.parquet", {"weight"}, {}),
           scratch / "bare.h5",
           scratch / "counted.h5",
           save(scratch / "a.csv", "Dimuons\nevent,weight\n"),
           save(scratch / "a.txt", "# event weight\n"),
           save(scratch / "blank.csv", "\n"),
           save(scratch / "pandas.csv", "\"\"\n"),
           save(scratch / "blank.hepmc", ""),
           save(scratch / "a.hepmc",
                "HepMC::Asciiv3-START_EVENT_LISTING\nHepMC::Asciiv3-END_EVENT_LISTING\n"),
           save(scratch / "a.lhe",
                "<LesHouchesEvents>\n<init>\n1 1 1 1 0 0 0 0 3 0\n</init>\n</LesHouchesEvents>\n"),
       }) {
    SCOPED_TRACE(empty);
    for (const auto& sources : {Names{empty, full}, Names{full, empty, full}}) {
      const auto reader = open_events(sources);
      EXPECT_EQ(reader->column("weight"), info);
      EXPECT_EQ(reader->events(Names{"weight"}), sources.size() - 1);
      EXPECT_EQ(read_all(*reader, {"weight"}).events, sources.size() - 1);
    }
  }
  const Names crashed{full, save(scratch / "b.txt", "Segmentation fault\n")};
  EXPECT_THAT([&] { open_events(crashed); }, refuses("b.txt': it has no rows"));
}

TEST(Sample, NamesTheFileOfABatchOrAFaultBeforeReadingTheOthers) {
  const Scratch scratch;
  save(scratch / "a.csv", "x,y\n1,2\n3,4\n");
  const auto second = save(scratch / "b.csv", "x\n5\n");
  const auto reader = open(scratch / "*.csv");
  EXPECT_THAT([&] { std::ignore = reader->read(Names{"y"}, 1); }, refuses("b.csv' has no column"));
  std::ignore = reader->read(Names{"x"}, 2);
  std::ignore = reader->read(Names{"x"}, 2);
  EXPECT_EQ(reader->batch_files(), "'" + second + "'");
}

}  // namespace
}  // namespace unsmear::test
