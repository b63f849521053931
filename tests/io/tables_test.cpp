#include <arrow/array.h>
#include <arrow/io/file.h>
#include <arrow/json/from_string.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>
#include <sys/resource.h>

#include <cmath>
#include <csignal>
#include <highfive/H5File.hpp>

#include "io/helpers.hpp"
#include "unsmear/base/random.hpp"
#include "unsmear/io/writer.hpp"

namespace unsmear::test {
namespace {

constexpr std::int64_t large = (1LL << 62) + 1;

/// Two batches of two events, with three samples of each.
std::string write_samples(const std::string& path) {
  const auto writer = create_writer(
      path, {.per_event = {{.name = "event", .storage = Storage::int64}},
             .per_sample = {{.name = "p", .storage = Storage::float32, .shape = {2, 2}}},
             .samples = 3,
             .provenance = {{"seed", "7"}}});
  for (int batch = 0; batch < 2; ++batch) {
    Values p(24);
    for (int i = 0; i < 24; ++i) p[i] = 24 * batch + i;
    const Column event{.values = {0x1p62, -1}, .integers = {large + batch, -1}};
    writer->write({2, {{"event", event}}}, {6, {{"p", Column::lists(p, 2, 2)}}});
  }
  writer->finish();
  return path;
}

TEST(Hdf5, ReadsCompressedChunksOfEveryKind) {
  const Scratch folder;
  constexpr std::size_t rows = 23, written = 18;
  Values expected(3 * rows);
  for (std::size_t i = 0; i < 3 * written; ++i) expected[i] = 1000.0 * static_cast<double>(i) - 7;
  {
    HighFive::File file(folder / "a.h5", HighFive::File::Create);
    // The last chunk is never written, and reads as the fill value.
    const auto add = [&]<class T>(const char* name, T, bool shuffled, hsize_t columns) {
      HighFive::DataSetCreateProps properties;
      properties.add(HighFive::Chunking({5, columns}));
      const double zero = 0;
      H5Pset_fill_value(properties.getId(), H5T_NATIVE_DOUBLE, &zero);
      if (shuffled) properties.add(HighFive::Shuffle());
      properties.add(HighFive::Deflate(4));
      file.createDataSet<T>(name, HighFive::DataSpace({rows, 3}), properties)
          .select({0, 0}, {written, 3})
          .write_raw(expected.data());
    };
    add("float", 0.0F, true, 3);
    add("double", 0.0, true, 3);
    add("int", 0, false, 3);
    add("part_rows", 0.0F, true, 2);
  }
  const ExpectSilence silence;
  for (const char* name : {"float", "double", "int", "part_rows"}) {
    EXPECT_EQ(read_column(folder / "a.h5", name).values, expected) << name;
  }
}

TEST(Hdf5, ReadsGroupsCompoundsAndDatasetsOfOtherLengths) {
  const Scratch scratch;
  const auto path = scratch / "a.h5";
  {
    HighFive::File file(path, HighFive::File::Truncate);
    file.createDataSet("reco/x", std::vector<std::vector<float>>{{1, 2}, {3, 4}, {5, 6}});
    file.createDataSet("short", std::vector<int>{1, 2});
    file.createDataSet("label", Names{"a", "b", "c"});
    struct Row {
      std::int64_t id;
      float pt;
    };
    const HighFive::CompoundType type({{"id", HighFive::create_datatype<std::int64_t>(), 0},
                                       {"pt", HighFive::create_datatype<float>(), 8}},
                                      sizeof(Row));
    const std::array<Row, 3> rows{{{large, 0.5}, {2, 1.5}, {3, 2.5}}};
    file.createDataSet("jets", HighFive::DataSpace(3), type).write_raw(rows.data(), type);
  }
  const auto reader = open(path);
  const Names columns{"reco/x", "jets.id", "jets/pt"};
  EXPECT_EQ(reader->events(), std::nullopt);
  EXPECT_EQ(reader->events(columns), 3);
  auto batch = read_all(*reader, columns);
  EXPECT_EQ(batch.columns["reco/x"].values, (Values{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(batch.columns["reco/x"].offsets, (Offsets{0, 2, 4, 6}));
  EXPECT_EQ(batch.columns["jets.id"].integers, (Integers{large, 2, 3}));
  EXPECT_EQ(batch.columns["jets/pt"].values, (Values{0.5, 1.5, 2.5}));
  EXPECT_THAT(reading(path, {"reco/x", "short"}), refuses("has 3 events and 'short' has 2"));
  EXPECT_THAT(reading(path, {"label"}), refuses("it holds text"));
}

TEST(Parquet, ReadsListsOfStructsAndMissingValues) {
  const Scratch scratch;
  const auto path = scratch / "a.parquet";
  const auto jet = arrow::struct_({{"name", arrow::utf8()}, {"pt", arrow::float32()}});
  const auto jets = *arrow::json::ArrayFromJSONString(
      arrow::list(jet), R"([[["a", 1], ["b", 2]], null, [], [["c", null], ["d", 4]]])");
  const auto counts = *arrow::json::ArrayFromJSONString(arrow::int32(), "[1, null, 3, 4]");
  const auto table = arrow::Table::Make(
      arrow::schema({{"jets", jets->type()}, {"n", counts->type()}}), {jets, counts});
  ASSERT_TRUE(parquet::arrow::WriteTable(*table, arrow::default_memory_pool(),
                                         *arrow::io::FileOutputStream::Open(path), 3)
                  .ok());
  const auto pt = read_column(path, "jets.pt");
  EXPECT_EQ(pt.offsets, (Offsets{0, 2, 2, 2, 4}));
  EXPECT_THAT(pt.values, testing::ElementsAre(1, 2, testing::IsNan(), 4));
  EXPECT_EQ(open(path)->column("n").storage, Storage::nullable_int64);
  EXPECT_TRUE(std::isnan(read_column(path, "n").values[1]));
  EXPECT_THAT(reading(path, {"jets.name"}), refuses("it holds text"));
}

std::string write_parquet(const std::string& path, const std::shared_ptr<arrow::DataType>& type,
                          const char* json, bool with_statistics = true) {
  const auto array = *arrow::json::ArrayFromJSONString(type, json);
  parquet::WriterProperties::Builder properties;
  if (!with_statistics) {
    properties.disable_statistics()->set_size_statistics_level(parquet::SizeStatisticsLevel::None);
  }
  EXPECT_TRUE(parquet::arrow::WriteTable(*arrow::Table::Make(arrow::schema({{"x", type}}), {array}),
                                         arrow::default_memory_pool(),
                                         *arrow::io::FileOutputStream::Open(path), 2,
                                         properties.build())
                  .ok());
  return path;
}

TEST(Parquet, PassesIntegersWithNullsThroughExactly) {
  const Scratch scratch;
  const auto lists = arrow::list(arrow::int64());
  for (const bool with_statistics : {true, false}) {
    const auto path = scratch / "a.parquet";
    write_parquet(path, lists, "[[1], [], null, [2]]", with_statistics);
    EXPECT_EQ(open(path)->column("x").storage, Storage::int64);

    write_parquet(path, lists, "[[9007199254740993], [], null, [null, -3]]", with_statistics);
    const auto info = open(path)->column("x");
    const auto copy = write_table(scratch / "b.parquet", info, read_column(path, "x"));
    EXPECT_EQ(open(copy)->column("x").storage, Storage::nullable_int64);
    const auto column = read_column(copy, "x");
    EXPECT_EQ(column.integers, (Integers{9007199254740993, 0, -3}));
    EXPECT_TRUE(std::isnan(column.values[1]));
    EXPECT_EQ(column.offsets, (Offsets{0, 1, 1, 1, 3}));
    EXPECT_THAT([&] { write_table(scratch / "b.h5", info, column); },
                refuses("round its value 9007199254740993"));
  }

  const auto path =
      write_parquet(scratch / "a.parquet", arrow::uint64(), "[7, null, 18446744073709551615]");
  const auto info = open(path)->column("x");
  const auto table = write_table(scratch / "b.csv", info, read_column(path, "x"));
  EXPECT_EQ(load(table), "x\n7\nnan\n18446744073709551615\n");
  EXPECT_EQ(open(table)->column("x"), info);
  for (const auto* name : {"b.h5", "b.root"}) {
    write_table(scratch / name, info, read_column(path, "x").take(Offsets{0, 1}));
    EXPECT_THAT(read_column(scratch / name, "x").values, testing::ElementsAre(7, testing::IsNan()));
  }
}

TEST(Parquet, TakesTheTypeOfEmptyListsFromTheOtherFiles) {
  const Scratch scratch;
  write_parquet(scratch / "a.parquet", arrow::list(arrow::null()), "[[], []]");
  write_parquet(scratch / "b.parquet", arrow::list(arrow::float32()), "[[1.5]]");
  EXPECT_EQ(open(scratch / "*.parquet")->column("x").storage, Storage::float32);
  EXPECT_EQ(read_column(scratch / "*.parquet", "x").offsets, (Offsets{0, 0, 0, 1}));
}

TEST(Parquet, ReadsTheCoordinatesOfTheVectorPackage) {
  const Scratch scratch;
  // The momentum (E, px, py, pz) = (85, 3, 4, 12) has the mass 84.
  using Member = std::pair<std::string, double>;
  for (const auto& [first, second] :
       {std::pair<Member, Member>{{"x", 3}, {"y", 4}}, {{"rho", 5}, {"phi", std::atan2(4, 3)}}}) {
    for (const auto& third :
         {Member{"z", 12}, {"theta", std::atan2(5, 12)}, {"eta", std::log(5)}}) {
      for (const auto& fourth : {Member{"t", 85}, {"tau", 84}}) {
        arrow::FieldVector fields;
        for (const auto& member : {first, second, third, fourth}) {
          fields.push_back(arrow::field(member.first, arrow::float64()));
        }
        const auto json = formatted("[[{}, {}, {}, {}]]", first.second, second.second, third.second,
                                    fourth.second);
        const auto path =
            write_parquet(scratch / "a.parquet", arrow::struct_(fields), json.c_str());
        EXPECT_THAT(read_column(path, "x").values,
                    testing::Pointwise(testing::DoubleNear(1e-12), Values{85, 3, 4, 12}));
      }
    }
  }
}

TEST(Parquet, AVertexOrAJetShapeDoesNotHideTheMomentumBesideIt) {
  const Scratch scratch;
  for (const auto& members : {Names{"x", "y", "z", "t", "px", "py", "pz", "E"},
                              Names{"rho", "phi", "eta", "tau", "PT", "mass", "area", "btag"}}) {
    arrow::FieldVector fields;
    for (const auto& member : members) fields.push_back(arrow::field(member, arrow::float64()));
    const auto path =
        write_parquet(scratch / "a.parquet", arrow::struct_(fields), "[[1, 2, 3, 4, 5, 6, 7, 8]]");
    EXPECT_EQ(open(path)->find("x"), nullptr) << members[0];
  }
}

TEST(Sample, JoinsFilesOfAnyFormatInOrder) {
  const Scratch scratch;
  write_table(scratch / "b.root", {.name = "x"}, {.values = {4, 5}});
  write_table(scratch / "a.h5", {.name = "x"}, {.values = {1, 2, 3}});
  const auto reader = open(scratch / "[ab].*");
  EXPECT_EQ(reader->events(), 5);
  EXPECT_EQ(reader->read(Names{"x"}, 4).columns["x"].values, (Values{1, 2, 3, 4}));
  EXPECT_EQ(reader->read(Names{"x"}, 4).columns["x"].values, Values{5});
  EXPECT_EQ(reader->read(Names{"x"}, 4).events, 0);
  EXPECT_EQ(files_of(Names{scratch / "*.root:events"}).at(0), scratch / "b.root");

  write_table(scratch / "c.h5", {.name = "x", .shape = {2}}, Column::lists({1, 2}, 2));
  EXPECT_THAT(reading(scratch / "*.h5", {"x"}), refuses("shape (events, 2), but (events)"));
}

TEST(Sample, RefusesWhatIsNoEventFileWithoutPrinting) {
  const Scratch scratch;
  const ExpectSilence silence;
  EXPECT_THAT(reading(scratch / "a.h5", {}), refuses("no such file"));
  EXPECT_THAT(reading(scratch / "*.h5", {}), refuses("no file matches"));
  EXPECT_THAT(reading(scratch.path(), {}), refuses("folder"));
  EXPECT_THAT(reading(save(scratch / "a.h5", ""), {}), refuses("empty"));
  EXPECT_THAT(reading(save(scratch / "a.root", "<html>"), {}), refuses("another format"));
  EXPECT_THAT(reading(save(scratch / "a.root", "version https://git-lfs.github.com/spec/v1\n"), {}),
              refuses("Git LFS"));
  for (const auto* name : {"a.h5", "a.parquet"}) {
    const auto bytes = load(write_samples(scratch / name));
    EXPECT_EQ(read_column(save(scratch / "misnamed.csv", bytes), "p").values.size(), 48);
    EXPECT_THAT(reading(save(scratch / name, bytes.substr(0, bytes.size() - 20)), {"p"}),
                refuses("truncated"));
  }
}

TEST(Writer, GivesHdf5AnAxisOfSamples) {
  const Scratch scratch;
  const HighFive::File file(write_samples(scratch / "a.h5"));
  EXPECT_EQ(file.getDataSet("p").getDimensions(), (Offsets{4, 3, 2, 2}));
  EXPECT_EQ(file.getDataSet("p").getDataType().getSize(), 4);
  EXPECT_EQ(file.getDataSet("event").read<Integers>(), (Integers{large, -1, large + 1, -1}));
  EXPECT_EQ(file.getAttribute("seed").read<std::string>(), "7");
  EXPECT_EQ(read_column(scratch / "a.h5", "p").event(3)[11], 47);
}

TEST(Writer, GivesOtherFormatsARowForEachSample) {
  const Scratch scratch;
  for (const std::string name : {"a.root", "a.parquet", "a.csv"}) {
    const auto path = write_samples(scratch / name);
    EXPECT_EQ(read_column(path, "event_index").values,
              (Values{0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3}));
    EXPECT_EQ(read_column(path, "sample").values, (Values{0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2}));
    EXPECT_EQ(read_column(path, "event").integers[8], large + 1);
    EXPECT_EQ(read_column(path, name == "a.csv" ? "p_1_1" : "p").event(11).back(), 47);
  }
}

TEST(Writer, KeepsListsOfFourVectorsAndEmptyTables) {
  const Scratch scratch;
  const ColumnInfo info{.name = "jets", .jagged = true, .shape = {4}, .four_vectors = true};
  const Column jets{.values = {1, 2, 3, 4, 5, 6, 7, 8.1}, .width = 4, .offsets = {0, 0, 2, 2}};
  for (const auto* name : {"a.h5", "a.root", "a.parquet"}) {
    const auto path = write_table(scratch / name, info, jets);
    EXPECT_EQ(open(path)->column("jets"), info);
    EXPECT_EQ(read_column(path, "jets").values, jets.values);
    EXPECT_EQ(read_column(path, "jets").offsets, jets.offsets);
    EXPECT_EQ(open(write_table(path, info, {}))->events(), 0);
  }
  EXPECT_THAT([&] { write_table(scratch / "a.csv", info, jets); },
              refuses("cannot hold the lists"));
}

TEST(Writer, RefusesToChangeAValueOrToWriteAFormula) {
  const Scratch scratch;
  const auto path = scratch / "a.csv";
  const ColumnInfo count{.name = "n", .storage = Storage::int32};
  for (const double value : {0.5, 3e9, std::nan("")}) {
    EXPECT_THAT([&] { write_table(path, count, {.values = {value}}); }, refuses("cannot hold"));
  }
  EXPECT_THAT([&] { write_table(scratch / "a.xlsx", count, {}); }, refuses(".h5, .root"));
  EXPECT_EQ(scratch.files(), 0);
  EXPECT_EQ(load(write_table(path, {.name = "=f(1,\"x\")"}, {.values = {0.1}})),
            "\"'=f(1,\"\"x\"\")\"\n0.1\n");
}

TEST(Writer, KeepsTheEarlierFileWhenTheDiskIsFull) {
  Column noise;
  Random random(1);
  for (int i = 0; i < 20000; ++i) noise.values.push_back(random.uniform());
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);

  for (const auto* name : {"a.h5", "a.root", "a.parquet", "a.csv"}) {
    const Scratch scratch;
    const auto whole = load(write_table(scratch / name, {.name = "x"}, noise)).size();
    const auto path = save(scratch / name, "earlier");
    for (const rlim_t room : {std::size_t{10}, whole / 2, whole - 100}) {
      const ExpectSilence silence;
      const rlimit small{room, usual.rlim_max};
      std::string outcome = "no error";
      setrlimit(RLIMIT_FSIZE, &small);
      try {
        write_table(path, {.name = "x"}, noise);
      } catch (const InputError&) {
        outcome = "bad input";
      } catch (const std::runtime_error& error) {
        outcome = error.what();
      }
      setrlimit(RLIMIT_FSIZE, &usual);
      EXPECT_THAT(outcome, testing::ContainsRegex("^cannot write .*(too large|may be full)"));
      EXPECT_TRUE(load(path) == "earlier");
      EXPECT_EQ(scratch.files(), 1);
    }
  }
  std::signal(SIGXFSZ, handler);
}

}  // namespace
}  // namespace unsmear::test
