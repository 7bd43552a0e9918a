#include "base/output_file.hpp"

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/file_faults.hpp"
#include "base/leftovers.hpp"

namespace gputally {
namespace {

/// What a link points to is replaced, and not the link, even if that does not exist yet.
std::string end_of_links(std::filesystem::path path) {
  constexpr int kMostLinks = 40;
  std::error_code no_link;
  for (int followed = 0; followed < kMostLinks; ++followed) {
    const std::filesystem::path target = std::filesystem::read_symlink(path, no_link);
    if (no_link) break;
    path = path.parent_path() / target;
  }
  return path;
}

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  struct stat existing{};
  const bool exists = stat(path_.c_str(), &existing) == 0;
  if (path_ == "-" || path_ == "/dev/stdout") {
    descriptor_ = dup(STDOUT_FILENO);
  } else if (exists && !S_ISREG(existing.st_mode)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    final_path_ = end_of_links(path_);
    temporary_path_ = final_path_ + ".partial-XXXXXX";
    descriptor_ = make_leftover_file(temporary_path_);
    if (descriptor_ >= 0 && exists) fchmod(descriptor_, existing.st_mode & 0777);
  }
  if (descriptor_ < 0) fail();
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (temporary_path_.empty()) return;
  unlink(temporary_path_.c_str());
  forget_leftover(temporary_path_);
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN) {
      // Another program has left the stream non-blocking.
      pollfd stream{.fd = descriptor_, .events = POLLOUT};
      poll(&stream, 1, -1);
    } else if (errno != EINTR) {
      fail();
    }
  }
}

void OutputFile::commit() {
  // Network file systems report a full quota only on closing.
  if (close(std::exchange(descriptor_, -1)) != 0) fail();
  if (temporary_path_.empty()) return;
  if (std::rename(temporary_path_.c_str(), final_path_.c_str()) != 0) fail();
  forget_leftover(std::exchange(temporary_path_, {}));
}

void OutputFile::fail() const {
  const int error = errno;
  if (error == EPIPE && path_ == "-") end_for_closed_pipe();
  const FileFault fault = writing_fault(path_, error);
  throw Error(
      fmt::format("cannot write {}: {}", path_ == "-" ? "standard output" : path_, fault.cause),
      fault.remedy);
}

void write_file(const std::string& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

void create_folder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (!error) return;
  const FileFault fault = writing_fault(path, error.value());
  throw Error(fmt::format("cannot create {}: {}", path, fault.cause), fault.remedy);
}

}  // namespace gputally
