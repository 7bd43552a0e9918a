#include "app/measuring/appended_file.hpp"

#include <cerrno>
#include <filesystem>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

namespace gputally {
namespace {

/// Nearly half an hour of 8 GPUs.
constexpr std::size_t kLongestBacklogBytes = std::size_t{1} << 20;

}  // namespace

void AppendedFile::append(std::string_view lines) {
  if (backlog_.size() < kLongestBacklogBytes) {
    backlog_ += lines;
  } else {
    loss_ = fault_;
  }
  if (backlog_.empty()) return;
  const int error = write_backlog();
  fault_ = error == 0 ? "" : std::generic_category().message(error);
}

int AppendedFile::write_backlog() {
  std::error_code error;
  if (!has_begun_)
    std::filesystem::create_directories(std::filesystem::path(path_).parent_path(), error);
  if (error) return error.value();
  // Opened for each batch, because a network file system sends the bytes, and tells of a full
  // quota, only on closing.
  const int file =
      open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0600);
  if (file < 0) return errno;
  // An earlier run may have been killed in the middle of a line.
  if (!std::exchange(has_begun_, true) && lseek(file, 0, SEEK_END) > 0) backlog_.insert(0, "\n");

  int fault = 0;
  while (!backlog_.empty() && fault == 0) {
    const ssize_t written = write(file, backlog_.data(), backlog_.size());
    if (written >= 0) backlog_.erase(0, written);
    if (written < 0 && errno != EINTR) fault = errno;
  }
  if (close(file) != 0 && fault == 0) {
    fault = errno;
    loss_ = std::generic_category().message(fault);
  }
  return fault;
}

}  // namespace gputally
