#include "unsmear/io/provenance.hpp"

#include <TFile.h>
#include <TObjString.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <highfive/H5File.hpp>

#include "unsmear/base/errors.hpp"
#include "unsmear/io/root/root_file.hpp"
#include "unsmear/io/root/root_scope.hpp"
#include "unsmear/io/silence.hpp"
#include "unsmear/io/source.hpp"

namespace unsmear {
namespace {

using Provenance = std::map<std::string, std::string>;

Provenance of_hdf5(const std::filesystem::path& path) {
  Provenance all;
  const HighFive::File file(path.string(), HighFive::File::ReadOnly);
  for (const auto& name : file.listAttributeNames()) {
    const auto attribute = file.getAttribute(name);
    if (attribute.getDataType().isVariableStr() && attribute.getSpace().getElementCount() == 1) {
      attribute.read(all[name]);
    }
  }
  return all;
}

Provenance of_root(const std::filesystem::path& path) {
  Provenance all;
  const io::RootScope scope;
  const auto file = io::open_local_file(path);
  auto* folder = file->IsZombie() ? nullptr : file->GetDirectory("provenance");
  if (folder == nullptr) return all;
  for (const auto* key : *folder->GetListOfKeys()) {
    const std::unique_ptr<TObjString> text(folder->Get<TObjString>(key->GetName()));
    if (text) all[key->GetName()] = text->GetString().Data();
  }
  return all;
}

Provenance of_parquet(const std::filesystem::path& path) {
  Provenance all;
  const auto pairs =
      parquet::ParquetFileReader::OpenFile(path.string())->metadata()->key_value_metadata();
  for (std::int64_t i = 0; pairs && i < pairs->size(); ++i) all[pairs->key(i)] = pairs->value(i);
  return all;
}

}  // namespace

Provenance read_provenance(const std::filesystem::path& file) {
  try {
    const auto format = io::format_of(file);
    const io::Silence silence;
    if (format == io::Format::hdf5) return of_hdf5(file);
    if (format == io::Format::root) return of_root(file);
    return format == io::Format::parquet ? of_parquet(file) : Provenance();
  } catch (const std::exception& error) {
    throw InputError("cannot read the provenance of '{}': {}", file.string(),
                     io::first_line(error.what()));
  }
}

}  // namespace unsmear
