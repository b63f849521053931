#include "unsmear/io/root/root_file.hpp"

#include <TFile.h>
#include <TKey.h>

#include <algorithm>

#include "unsmear/base/text.hpp"
#include "unsmear/io/root/local_file.hpp"
#include "unsmear/io/root/root_scope.hpp"

namespace unsmear::io {
namespace {

/// One cycle of a tree or an RNTuple.
struct Table {
  std::string name;
  TKey* key;
};

bool is_rntuple(const TKey& key) { return std::string_view(key.GetClassName()) == "ROOT::RNTuple"; }

std::unique_ptr<TFile> open_file(const std::filesystem::path& path, const RootScope& scope) {
  auto file = open_local_file(path);
  // What ROOT recovers of a file that was never closed lacks events.
  if (file->IsZombie() || file->TestBit(TFile::kRecovered) || file->GetEND() > file->GetSize()) {
    fail("it is truncated or corrupt, or was not closed by the program that wrote it");
  }
  // Complaints about the descriptions of classes matter only if such a class is read.
  scope.forgive();
  return file;
}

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

std::vector<std::string> names_of(const std::vector<Table>& tables) {
  std::vector<std::string> names;
  for (const auto& table : tables) {
    if (!std::ranges::contains(names, table.name)) names.push_back(table.name);
  }
  return names;
}

/// The cycle that `wanted` names, or else the latest.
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

std::unique_ptr<EventFile> open_root(const std::filesystem::path& path, const std::string& tree) {
  const RootScope scope;
  auto file = open_file(path, scope);
  std::vector<Table> tables;
  list_tables(*file, "", tables);
  scope.check();
  if (tables.empty()) return open_blank("it holds no tree or RNTuple");
  const auto [name, key] = choose(tables, tree);
  const auto open = is_rntuple(*key) ? open_rntuple : open_tree;
  return with_four_vectors(open(std::move(file), *key, name));
}

std::vector<std::string> list_root_trees(const std::filesystem::path& path) {
  const RootScope scope;
  const auto file = open_file(path, scope);
  std::vector<Table> tables;
  list_tables(*file, "", tables);
  scope.check();
  return names_of(tables);
}

}  // namespace unsmear::io
