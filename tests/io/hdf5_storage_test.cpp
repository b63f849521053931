#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <highfive/H5File.hpp>

#include "io/helpers.hpp"

namespace unsmear::test {
namespace {

/// Makes `x` of two rows from each source, after `gap` rows that have none.
std::string write_virtual(const std::string& path, const Names& sources, hsize_t gap = 0) {
  const HighFive::File file(path, HighFive::File::Truncate);
  const HighFive::DataSpace whole(gap + 2 * sources.size()), part(2);
  auto creation = HighFive::DataSetCreateProps::Empty();
  const hsize_t rows = 2;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const hsize_t first = gap + rows * i;
    H5Sselect_hyperslab(whole.getId(), H5S_SELECT_SET, &first, nullptr, &rows, nullptr);
    H5Pset_virtual(creation.getId(), whole.getId(), sources[i].c_str(), "x", part.getId());
  }
  H5Dclose(H5Dcreate2(file.getId(), "x", H5T_NATIVE_DOUBLE, whole.getId(), H5P_DEFAULT,
                      creation.getId(), H5P_DEFAULT));
  return path;
}

TEST(Hdf5, ReadsAVirtualDatasetOnlyWithAllItsSources) {
  const Scratch scratch;
  write_table(scratch / "a.h5", {"x"}, {.values = {1, 2}});
  const auto second = write_table(scratch / "b%.h5", {"x"}, {.values = {3, 4}});
  const auto path = write_virtual(scratch / "all.h5", {"a.h5", "b%%.h5"});
  EXPECT_EQ(read_column(path, "x").values, (Values{1, 2, 3, 4}));
  EXPECT_THAT(files_behind(path), testing::Contains(second));

  write_table(second, {"x"}, {.values = {3}});
  EXPECT_THAT(reading(path, {"x"}), refuses("'x' in 'b%.h5' does not have the size"));
  write_table(second, {"y"}, {.values = {3, 4}});
  EXPECT_THAT(reading(path, {"x"}), refuses("'x' in 'b%.h5' cannot be opened"));
  write_virtual(second, {"c.h5"});
  EXPECT_THAT(reading(path, {"x"}), refuses("'x' in 'c.h5' is missing"));
  std::filesystem::remove(second);
  EXPECT_THAT(reading(path, {"x"}), refuses("'x' in 'b%.h5' is missing"));
  EXPECT_THAT(reading(write_virtual(path, {"a.h5"}, 1), {"x"}), refuses("row 0 of the 3"));
}

TEST(Hdf5, RefusesRowsThatWereNeverWritten) {
  const Scratch scratch;
  const auto path = scratch / "a.h5", raw = scratch / "values.bin";
  {
    HighFive::File file(path, HighFive::File::Create);
    const Values ones(8, 1);
    HighFive::DataSetCreateProps chunks;
    chunks.add(HighFive::Chunking({2, 1}));
    const HighFive::DataSpace space({4, 2});
    file.createDataSet<double>("cut", space, chunks).select({0, 0}, {2, 2}).write_raw(ones.data());
    file.createDataSet<double>("padded", space, chunks)
        .select({0, 0}, {4, 1})
        .write_raw(ones.data());
    file.createDataSet<double>("blank", space);
    auto external = HighFive::DataSetCreateProps::Empty();
    H5Pset_external(external.getId(), raw.c_str(), 0, 64);
    file.createDataSet<double>("outside", space, external).write_raw(ones.data());
  }
  EXPECT_THAT(reading(path, {"cut"}), refuses("row 2 of the 4 of its dataset 'cut' was never"));
  EXPECT_THAT(reading(path, {"blank"}), refuses("row 0"));
  EXPECT_EQ(read_column(path, "padded").values, (Values{1, 0, 1, 0, 1, 0, 1, 0}));
  EXPECT_EQ(read_column(path, "outside").values, Values(8, 1));
  std::filesystem::resize_file(raw, 40);
  EXPECT_THAT(reading(path, {"outside"}), refuses("values.bin', which is truncated"));
}

TEST(Hdf5, FollowsLinksToGroups) {
  const Scratch scratch;
  const auto other = write_table(scratch / "b.h5", {"truth/x"}, {.values = {3, 4}});
  const auto path = write_table(scratch / "a.h5", {"run/x"}, {.values = {1, 2}});
  {
    HighFive::File file(path, HighFive::File::ReadWrite);
    file.createSoftLink("soft", "/run");
    file.createSoftLink("run/top", "/");
    file.createHardLink("twin", file.getGroup("run"));
    file.createExternalLink("truth", "b.h5", "/truth");
  }
  EXPECT_EQ(open(path)->schema().size(), 4);
  for (const auto* name : {"run/x", "soft/x", "twin/x"}) {
    EXPECT_EQ(read_column(path, name).values, (Values{1, 2}));
  }
  EXPECT_EQ(read_column(path, "truth/x").values, (Values{3, 4}));
  std::filesystem::remove(other);
  EXPECT_THAT(reading(path, {"truth/x"}), refuses("'/truth' in 'b.h5', which is missing"));
}

TEST(Hdf5, TellsALockedFileFromADamagedOne) {
  const Scratch scratch;
  const auto path = write_table(scratch / "a.h5", {"x"}, {.values = {1, 2}});
  const int writer = ::open(path.c_str(), O_RDWR);
  ASSERT_EQ(::flock(writer, LOCK_EX), 0);
  EXPECT_THAT(reading(path, {"x"}), refuses("another program is writing it"));
  ::close(writer);
  EXPECT_EQ(read_column(path, "x").values, (Values{1, 2}));
  std::filesystem::resize_file(path, 100);
  EXPECT_THAT(reading(path, {"x"}), refuses("it is truncated, corrupt or not HDF5"));
}

}  // namespace
}  // namespace unsmear::test
