#include "unsmear/simulate/checkpoint.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <system_error>

#include "unsmear/base/errors.hpp"

namespace unsmear {

Checkpoint::Checkpoint(std::filesystem::path path, std::string identity, bool resume)
    : path_(std::move(path)),
      identity_(std::move(identity)),
      file_(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666)) {
  if (file_.get() < 0) {
    throw InputError("cannot write '{}': {}", path_.string(),
                     std::generic_category().message(errno));
  }
  // Some network file systems have no locks, and fail in other ways.
  if (::flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError("another run is writing '{}'; choose another output", path_.string());
  }
  if (!resume) return;
  const auto first = receive_message(file_);
  if (!first) return;
  if (first->kind != Message::Kind::identity || first->bytes != identity_) {
    throw InputError(
        "cannot resume from '{}': the card, its files, the seed, the number of events or the "
        "version differ; repeat the first command, or leave out --resume",
        path_.string());
  }
  end_ = ::lseek(file_.get(), 0, SEEK_CUR);
}

Checkpoint::~Checkpoint() {
  if (::lseek(file_.get(), 0, SEEK_END) == 0) remove();
}

void Checkpoint::replay(const std::function<void(const SimulatedChunk&)>& visit) {
  if (end_ == 0) return;
  ::lseek(file_.get(), 0, SEEK_SET);
  while (const auto message = receive_message(file_)) {
    end_ = ::lseek(file_.get(), 0, SEEK_CUR);
    if (message->kind == Message::Kind::chunk) visit(SimulatedChunk::parse(message->bytes));
  }
}

void Checkpoint::append(const SimulatedChunk& chunk) {
  if (::ftruncate(file_.get(), end_) != 0 || ::lseek(file_.get(), end_, SEEK_SET) < 0 ||
      (end_ == 0 && !send_message(file_, {Message::Kind::identity, identity_})) ||
      !send_message(file_, {Message::Kind::chunk, chunk.bytes()})) {
    const int cause = errno;
    throw std::system_error(cause, std::generic_category(),
                            std::format("cannot write '{}'", path_.string()));
  }
  end_ = ::lseek(file_.get(), 0, SEEK_CUR);
}

void Checkpoint::remove() const { ::unlink(path_.c_str()); }

}  // namespace unsmear
