#include <TBranchElement.h>
#include <TFile.h>
#include <TKey.h>
#include <TLeaf.h>
#include <TTree.h>

#include <algorithm>
#include <set>

#include "unsmear/io/root/branch_reader.hpp"
#include "unsmear/io/root/root_file.hpp"

namespace unsmear::io {
namespace {

/// Returns a branch's name without the lengths of a member that is an array, or a closing dot.
std::string bare_name(const TBranch& branch) {
  std::string name = branch.GetName();
  if (branch.GetMother() != &branch) name = name.substr(0, name.find('['));
  if (name.ends_with('.')) name.pop_back();
  return name;
}

/// Returns whether ROOT would work out where the branch's entries start from its counter. It does
/// so with the size that a number has in memory.
bool has_offset_map(TBranch& branch) {
  return branch.GetIOFeatures().Test(ROOT::Experimental::EIOFeatures::kGenerateOffsetMap) &&
         branch.GetNleaves() == 1 &&
         static_cast<TLeaf*>(branch.GetListOfLeaves()->At(0))->CanGenerateOffsetArray();
}

class TreeFile final : public EventFile {
 public:
  TreeFile(std::unique_ptr<TFile> file, TKey& key, std::string name) : file_(std::move(file)) {
    contents_.tree = std::move(name);
    const RootScope scope;
    tree_ = key.ReadObject<TTree>();
    if (tree_ == nullptr || tree_->GetEntries() < 0) fail("its tree is corrupt");
    total_ = tree_->GetEntries();
    // The cache would fetch branches that are not in use.
    tree_->SetCacheSize(0);

    std::set<std::string> taken;
    for (auto* object : *tree_->GetListOfBranches()) {
      auto& branch = *static_cast<TBranch*>(object);
      // Two collections of one name must not be mixed.
      auto top = bare_name(branch);
      for (int n = 2; !taken.insert(top).second; ++n) {
        top = formatted("{}_{}", bare_name(branch), n);
      }
      add_branch(branch, top, branch.GetName());
    }
  }

  ~TreeFile() override {
    const RootScope scope;
    file_.reset();
  }

  std::size_t read(std::span<const std::size_t> columns, std::size_t most,
                   std::span<Column> into) override {
    const auto count = std::min<std::size_t>(most, tree_->GetEntries() - next_);
    std::map<std::size_t, std::vector<BranchReader::Request>> wanted;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const auto [branch, member] = places_[columns[i]];
      wanted[branch].push_back({member, &into[i]});
    }
    const RootScope scope;
    const auto end = next_ + static_cast<std::int64_t>(count);
    for (const auto& [index, requests] : wanted) {
      branches_[index]->read(next_, end, requests);
      scope.check();
    }
    next_ = end;
    return count;
  }

 private:
  /// `top` names the branch at the top of the tree, and `path` is this branch's name in uproot.
  void add_branch(TBranch& branch, const std::string& top, const std::string& path) {
    if (branch.GetListOfBranches()->GetEntriesFast() > 0) {
      for (auto* object : *branch.GetListOfBranches()) {
        auto& inner = *static_cast<TBranch*>(object);
        add_branch(inner, top, path + "/" + inner.GetName());
      }
      return;
    }

    // Sub-branches repeat the top's name only if that is a collection or ends with a dot.
    const auto own = bare_name(branch);
    const auto prefix = bare_name(*branch.GetMother()) + ".";
    const auto name = branch.GetMother() == &branch ? top
                      : own.starts_with(prefix)     ? top + "." + own.substr(prefix.size())
                                                    : top + "." + own;
    auto* element = dynamic_cast<TBranchElement*>(&branch);
    if (element != nullptr && std::string_view(element->GetClassName()) == "TObject") return;
    if (*branch.GetFileName() != '\0') {
      contents_.skipped.push_back({name, "values that lie in another file"});
      return;
    }

    if (branch.GetEntries() != tree_->GetEntries()) {
      const auto entries =
          formatted("{} entries, but its tree has {}", branch.GetEntries(), tree_->GetEntries());
      // A tree whose branches were filled one by one must not pass for an empty one.
      if (tree_->GetEntries() == 0) fail("its branch '{}' has {}", name, entries);
      contents_.skipped.push_back({name, entries});
      return;
    }

    auto reader = read_baskets(branch);
    if (!reader && has_offset_map(branch)) {
      contents_.skipped.push_back(
          {name, "truncated floats in lists without offsets, which ROOT cannot read back"});
      return;
    }
    if (!reader) reader = read_objects(branch);
    if (!reader) reader = read_leaves(branch);
    for (const auto& [member, holds] : reader->skipped()) {
      contents_.skipped.push_back({name + member, holds});
    }
    for (std::size_t i = 0; i < reader->members().size(); ++i) {
      auto info = reader->members()[i];
      auto member_path = info.name;
      std::ranges::replace(member_path, '.', '/');
      for (const auto& alias : std::set{path + member_path, own + info.name}) {
        contents_.aliases.emplace(alias, places_.size());
      }
      info.name = name + info.name;
      contents_.schema.push_back(std::move(info));
      places_.emplace_back(branches_.size(), i);
    }
    branches_.push_back(std::move(reader));
  }

  std::unique_ptr<TFile> file_;
  TTree* tree_ = nullptr;  ///< Owned by the file.
  std::vector<std::unique_ptr<BranchReader>> branches_;
  /// For each column of the schema, its branch and which member of it.
  std::vector<std::pair<std::size_t, std::size_t>> places_;
  std::int64_t next_ = 0;
};

}  // namespace

std::unique_ptr<EventFile> open_tree(std::unique_ptr<TFile> file, TKey& key, std::string name) {
  return std::make_unique<TreeFile>(std::move(file), key, std::move(name));
}

}  // namespace unsmear::io
