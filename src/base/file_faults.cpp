#include "base/file_faults.hpp"

#include <cerrno>
#include <filesystem>
#include <system_error>

#include <fmt/format.h>

namespace gputally {
namespace {

bool is_working_directory_gone() {
  std::error_code failure;
  static_cast<void>(std::filesystem::current_path(failure));
  return failure == std::errc::no_such_file_or_directory;
}

/// "No such file" misleads where `ls` shows one, or showed one a moment ago.
FileFault file_fault(const std::string& path, int error, const char* usual_remedy) {
  const std::string cause = std::generic_category().message(error);
  if (error == EISDIR) return {.cause = cause, .remedy = "Name a file."};
  if (error == EBADF) return {.cause = cause, .remedy = "Leave the stream open, or redirect it."};
  if (error != ENOENT) return {.cause = cause, .remedy = usual_remedy};

  std::error_code no_link;
  if (const auto target = std::filesystem::read_symlink(path, no_link); !no_link) {
    return {.cause = fmt::format("it is a link to {}, which does not exist", target.string()),
            .remedy = "Mend the link, or check that its file system is mounted here."};
  }
  if (!path.starts_with('/') && is_working_directory_gone()) {
    return {.cause = "the working directory has been deleted",
            .remedy = "Change to a folder that exists, or give the whole path."};
  }
  return {.cause = cause, .remedy = usual_remedy};
}

}  // namespace

FileFault reading_fault(const std::string& path, int error) {
  return file_fault(path, error, "Check the name, and that you may read it.");
}

FileFault writing_fault(const std::string& path, int error) {
  if (error == ENOSPC || error == EDQUOT)
    return file_fault(path, error, "Make room on that disk, or write to another.");
  if (error == EFBIG) return file_fault(path, error, "Raise the limit that `ulimit -f` shows.");
  return file_fault(path, error, "Check that the folder exists, is writable and has space.");
}

}  // namespace gputally
