
#include <algorithm>
#include <cstring>

#include "unsmear/io/hdf5/hdf5_file.hpp"

namespace unsmear::io {
namespace {

/// Returns what a soft or external link points at, in words.
std::string target_of(hid_t group, const std::string& name) {
  H5L_info2_t link;
  checked(H5Lget_info2(group, name.c_str(), &link, H5P_DEFAULT));
  if (link.type == H5L_TYPE_HARD) fail("it is corrupt in '{}'", name);
  std::string value(link.u.val_size, '\0');
  checked(H5Lget_val(group, name.c_str(), value.data(), value.size(), H5P_DEFAULT));
  if (link.type != H5L_TYPE_EXTERNAL) return formatted("'{}'", value.c_str());
  const char* file = nullptr;
  const char* object = nullptr;
  checked(H5Lunpack_elink_val(value.data(), value.size(), nullptr, &file, &object));
  return formatted("'{}' in '{}'", object, file);
}

class LinkWalk {
 public:
  /// `group` stays open meanwhile, so its file keeps its number.
  void visit(hid_t group, const std::string& prefix) {
    H5O_info2_t info;
    checked(H5Oget_info3(group, &info, H5O_INFO_BASIC));
    if (std::ranges::any_of(enclosing_, [&](const H5O_info2_t& other) {
          return other.fileno == info.fileno &&
                 std::memcmp(&other.token, &info.token, sizeof info.token) == 0;
        })) {
      return;
    }
    // Groups that all link to each other have more paths than could ever be listed.
    constexpr std::size_t deepest = 64, max_groups = 1'000'000;
    if (enclosing_.size() > deepest || ++groups_ > max_groups) {
      fail("its links nest more than {} deep, or lead to over {} groups", deepest, max_groups);
    }
    std::vector<std::string> names;
    const auto note = [](hid_t, const char* name, const H5L_info2_t*, void* list) -> herr_t {
      static_cast<decltype(names)*>(list)->emplace_back(name);
      return 0;
    };
    checked(H5Literate2(group, H5_INDEX_NAME, H5_ITER_INC, nullptr, note, &names));
    enclosing_.push_back(info);
    for (const auto& name : names) follow(group, name, prefix + name);
    enclosing_.pop_back();
  }

  Links links;

 private:
  void follow(hid_t group, const std::string& name, const std::string& path) {
    const hid_t id = H5Oopen(group, name.c_str(), H5P_DEFAULT);
    if (id < 0) {
      links.broken.push_back(
          {path, formatted("a link to {}, which is missing", target_of(group, name))});
      return;
    }
    const Handle object(id);
    if (H5Iget_type(object) == H5I_DATASET) links.datasets.push_back(path);
    if (H5Iget_type(object) == H5I_GROUP) visit(object, path + "/");
  }

  std::vector<H5O_info2_t> enclosing_;
  std::size_t groups_ = 0;
};

}  // namespace

Links list_links(hid_t file) {
  LinkWalk walk;
  walk.visit(Handle(H5Gopen2(file, "/", H5P_DEFAULT)), "");
  return std::move(walk.links);
}

}  // namespace unsmear::io
