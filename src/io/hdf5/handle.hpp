#pragma once

#include <hdf5.h>

#include <string>

#include "unsmear/io/event_file.hpp"

namespace unsmear::io {

/// Throws the innermost cause of a call of HDF5's C interface that has failed.
template <class Status>
Status checked(Status status) {
  if (status >= 0) return status;
  std::string cause = "an error in HDF5";
  const auto note = [](unsigned, const H5E_error2_t* error, void* text) -> herr_t {
    if (error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, note, &cause);
  fail("{}", cause);
}

/// Owns an identifier of a kind for which HighFive has no class, or no way to take it apart.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(checked(id)) {}
  ~Handle() { H5Idec_ref(id_); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

}  // namespace unsmear::io
