#include "unsmear/io/root/root_file.hpp"

#include <TEnv.h>
#include <TFile.h>
#include <TKey.h>
#include <TObjString.h>

#include <algorithm>
#include <utility>

#include "unsmear/base/plain_path.hpp"
#include "unsmear/base/text.hpp"

namespace unsmear::io {
namespace {

thread_local std::string first_error;

void note_error(int level, bool fatal, const char* /*location*/, const char* message) {
  if (fatal) fail("it is corrupt ({})", message);
  if (level >= kError && first_error.empty()) first_error = message;
}

/// Paths reach ROOT only through this, which takes them literally. It keeps the plain name for as
/// long as the file, since an RNTuple opens it again by that name.
class LocalFile final : private PlainPath, public TFile {
 public:
  explicit LocalFile(const std::filesystem::path& file)
      : PlainPath(file), TFile(path().c_str(), "READ_WITHOUT_GLOBALREGISTRATION") {}

  /// ROOT unlinks what it replaces, so it needs the name in the folder.
  LocalFile(const std::filesystem::path& file, int compression)
      : PlainPath(absolute(file).parent_path()),
        TFile((path() / file.filename()).c_str(), "RECREATE", "", compression) {}
};

std::unique_ptr<TFile> open_local_file(const std::filesystem::path& path) {
  const TDirectory::TContext keep_current_directory;
  return std::make_unique<LocalFile>(path);
}

/// One cycle of a tree or an RNTuple.
struct Table {
  std::string name;
  TKey* key;
};

bool is_rntuple(const TKey& key) { return std::string_view(key.GetClassName()) == "ROOT::RNTuple"; }

void list_tables(TDirectory& folder, const std::string& prefix, std::vector<Table>& tables) {
  constexpr int deepest = 32;
  if (std::ranges::count(prefix, '/') > deepest) {
    fail("its folders nest more than {} deep", deepest);
  }
  for (auto* object : *folder.GetListOfKeys()) {
    auto* key = static_cast<TKey*>(object);
    const std::string_view type = key->GetClassName();
    const auto name = prefix + key->GetName();
    if (type == "TTree" || type == "TNtuple" || type == "TNtupleD" || is_rntuple(*key)) {
      tables.push_back({name, key});
    } else if (type == "TDirectoryFile" || type == "TDirectory") {
      if (auto* inner = folder.GetDirectory(key->GetName())) {
        list_tables(*inner, name + "/", tables);
      }
    }
  }
}

/// Opens a file, and finds all the tables in it.
std::pair<std::unique_ptr<TFile>, std::vector<Table>> open_tables(
    const std::filesystem::path& path) {
  const RootScope scope;
  auto file = open_local_file(path);
  // What ROOT recovers of a file that was never closed lacks events.
  if (file->IsZombie() || file->TestBit(TFile::kRecovered) || file->GetEND() > file->GetSize()) {
    fail("it is truncated or corrupt, or was not closed by the program that wrote it");
  }
  // Complaints about the descriptions of classes matter only if such a class is read.
  scope.forgive();
  std::vector<Table> tables;
  list_tables(*file, "", tables);
  scope.check();
  return {std::move(file), std::move(tables)};
}

std::vector<std::string> names_of(const std::vector<Table>& tables) {
  std::vector<std::string> names;
  for (const auto& table : tables) {
    if (!std::ranges::contains(names, table.name)) names.push_back(table.name);
  }
  return names;
}

/// Returns the cycle that `wanted` names, or else the latest.
Table choose(const std::vector<Table>& tables, std::string wanted) {
  auto names = names_of(tables);
  if (wanted.empty() && names.size() > 1) {
    fail("it holds several trees; name one as FILE:TREE, from {}", join(names));
  }
  if (wanted.empty()) wanted = names[0];
  if (wanted.starts_with('/')) wanted.erase(0, 1);

  const Table* chosen = nullptr;
  std::vector<std::string> cycles;
  for (const auto& table : tables) {
    const auto& [name, key] = table;
    const auto with_cycle = formatted("{};{}", name, key->GetCycle());
    if (wanted == with_cycle) return table;
    if (wanted == name && (chosen == nullptr || key->GetCycle() > chosen->key->GetCycle())) {
      chosen = &table;
    }
    if (wanted.starts_with(name + ";")) cycles.push_back(with_cycle);
  }
  if (!cycles.empty()) fail("it has no cycle '{}'; choose from {}", wanted, join(cycles));
  if (chosen == nullptr) fail("it has no tree '{}'; {}", wanted, suggest(wanted, names));
  return *chosen;
}

}  // namespace

RootScope::RootScope() : handler_(SetErrorHandler(note_error)) {
  // After a crash ROOT would attach a debugger, which can hang a batch job for ever.
  [[maybe_unused]] static const bool once = (gEnv->SetValue("Root.Stacktrace", 0), true);
  forgive();
}

RootScope::~RootScope() { SetErrorHandler(handler_); }

void RootScope::check(const char* meaning) const {
  const auto error = std::exchange(first_error, "");
  if (!error.empty()) fail("{} ({})", meaning, first_line(error));
}

void RootScope::forgive() const { first_error.clear(); }

std::unique_ptr<TFile> create_local_file(const std::filesystem::path& temporary, int compression) {
  const TDirectory::TContext keep_current_directory;
  return std::make_unique<LocalFile>(temporary, compression);
}

std::unique_ptr<EventFile> open_root(const std::filesystem::path& path, const std::string& tree) {
  const RootScope scope;
  auto [file, tables] = open_tables(path);
  if (tables.empty()) return open_blank("it holds no tree or RNTuple");
  const auto [name, key] = choose(tables, tree);
  const auto open = is_rntuple(*key) ? open_rntuple : open_tree;
  return with_four_vectors(open(std::move(file), *key, name));
}

std::vector<std::string> list_root_trees(const std::filesystem::path& path) {
  const RootScope scope;
  return names_of(open_tables(path).second);
}

Provenance root_provenance(const std::filesystem::path& path) {
  Provenance all;
  const RootScope scope;
  const auto file = open_local_file(path);
  auto* folder = file->IsZombie() ? nullptr : file->GetDirectory("provenance");
  if (folder == nullptr) return all;
  for (const auto* key : *folder->GetListOfKeys()) {
    const std::unique_ptr<TObjString> text(folder->Get<TObjString>(key->GetName()));
    if (text) all[key->GetName()] = text->GetString().Data();
  }
  return all;
}

}  // namespace unsmear::io
