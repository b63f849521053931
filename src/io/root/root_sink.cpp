#include <Compression.h>
#include <TFile.h>
#include <TObjString.h>
#include <TTree.h>

#include <algorithm>
#include <set>
#include <utility>

#include "unsmear/io/event_file.hpp"
#include "unsmear/io/numbers.hpp"
#include "unsmear/io/root/root_file.hpp"
#include "unsmear/io/sink.hpp"

namespace unsmear::io {
namespace {

/// A leaf list's letter for each Storage. The writer has made doubles of the nullable integers.
constexpr std::string_view leaf_types = "FDILl";

/// Characters that have a meaning in a leaf list.
constexpr std::string_view reserved = "[]/:";

/// Returns a name that no other branch has: weight[1] becomes weight_1.
std::string free_name(std::string name, std::set<std::string>& taken) {
  std::erase(name, ']');
  std::ranges::replace_if(name, [](char c) { return reserved.contains(c); }, '_');
  while (!taken.insert(name).second) name += '_';
  return name;
}

/// ROOT stops at a short write, before the system would say why.
[[noreturn]] void fail_short() { fail("a write was cut short; the disk may be full"); }

struct Branch {
  TBranch* branch = nullptr;
  std::size_t item = 0;  ///< Bytes.
  std::vector<std::byte> entry;
  std::int32_t count = 1;
};

class RootSink final : public Sink {
 public:
  RootSink(const std::filesystem::path& path, const SinkLayout& layout)
      : branches_(layout.columns.size()) {
    const RootScope scope;
    const TDirectory::TContext keep_current_directory;
    file_ = create_local_file(
        path, ROOT::CompressionSettings(ROOT::RCompressionSetting::EAlgorithm::kZSTD, 1));
    check(scope);
    // Beyond 100 GB the tree would delete this TFile and go on in a second file.
    file_->SetBit(TFile::kCancelTTreeChangeRequest);
    auto* folder = file_->mkdir("provenance");
    check(scope);
    for (const auto& [key, value] : layout.provenance) {
      const TObjString text(value.c_str());
      folder->WriteTObject(&text, key.c_str());
    }
    tree_ = new TTree("events", "", 0, file_.get());
    // Saving on the way would leave older cycles, and the file is of no use until it is whole.
    tree_->SetAutoSave(0);

    std::set<std::string> taken;
    for (const auto& column : layout.columns) taken.insert(column.info.name);
    for (std::size_t i = 0; i < branches_.size(); ++i) {
      add_branch(layout.columns[i].info, branches_[i], taken);
    }
    check(scope);
  }

  ~RootSink() override {
    const RootScope scope;
    file_.reset();
  }

  void write(std::size_t rows, std::span<const StoredColumn> columns) override {
    const RootScope scope;
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t i = 0; i < columns.size(); ++i) {
        const auto& [bytes, offsets] = columns[i];
        auto& [branch, item, entry, count] = branches_[i];
        if (!offsets.empty()) count = static_cast<std::int32_t>(offsets[row + 1] - offsets[row]);
        if (count * item > entry.size()) {
          entry.resize(2 * item * count);
          branch->SetAddress(entry.data());
        }
        std::copy_n(bytes.data() + item * (offsets.empty() ? row : offsets[row]), item * count,
                    entry.data());
      }
      if (tree_->Fill() < 0) fail_short();
    }
    check(scope);
  }

  void close() override {
    const RootScope scope;
    file_->Write();
    check(scope);
    file_->Close();
    check(scope);
  }

 private:
  void check(const RootScope& scope) const {
    if (file_->TestBit(TFile::kWriteError)) fail_short();
    scope.check("ROOT reports an error");
    if (file_->IsZombie()) fail("ROOT cannot create it");
  }

  void add_branch(const ColumnInfo& info, Branch& branch, std::set<std::string>& taken) {
    const bool legal = info.name.find_first_of(reserved) == std::string::npos;
    const auto name = legal ? info.name : free_name(info.name, taken);
    auto leaf = name;
    if (info.jagged) {
      auto counter = "n" + name;
      std::ranges::replace(counter, '.', '_');
      counter = free_name(counter, taken);
      tree_->Branch(counter.c_str(), static_cast<void*>(&branch.count), (counter + "/I").c_str());
      leaf += formatted("[{}]", counter);
    }
    for (const auto length : info.shape) leaf += formatted("[{}]", length);
    leaf += formatted("/{}", leaf_types.at(std::to_underlying(info.storage)));

    branch.item = product(info.shape) * size_of(info.storage);
    branch.entry.resize(branch.item);
    branch.branch =
        tree_->Branch(name.c_str(), static_cast<void*>(branch.entry.data()), leaf.c_str());
    if (branch.branch == nullptr) fail("ROOT refuses the name '{}'", name);
    if (info.four_vectors) branch.branch->SetTitle((leaf + " " + four_vector_components).c_str());
  }

  std::vector<Branch> branches_;
  std::unique_ptr<TFile> file_;
  TTree* tree_ = nullptr;  ///< Owned by the file.
};

}  // namespace

std::unique_ptr<Sink> create_root(const std::filesystem::path& path, const SinkLayout& layout) {
  return std::make_unique<RootSink>(path, layout);
}

}  // namespace unsmear::io
