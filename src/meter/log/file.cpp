#include "meter/log/file.hpp"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gputally::meter {

LogFile::~LogFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void LogFile::append(std::string_view lines) {
  if (descriptor_ < 0) open();
  if (!has_header_) write(lead_in());
  has_header_ = true;
  write(lines);
}

void LogFile::open() {
  std::error_code ignored;  // Opening tells what is wrong.
  std::filesystem::create_directories(std::filesystem::path(path_).parent_path(), ignored);
  // Without `O_NONBLOCK`, a named pipe that nobody reads would never open.
  const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | (replaces_ ? O_TRUNC : 0);
  descriptor_ = ::open(path_.c_str(), flags, 0666);
  if (descriptor_ < 0) fail(errno);
  fcntl(descriptor_, F_SETFL, O_APPEND);
}

std::string LogFile::lead_in() const {
  struct stat status{};
  if (replaces_ || fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_size == 0)
    return header_;

  std::ifstream file(path_, std::ios::binary);
  std::string first(header_.size(), '\0');
  file.read(first.data(), std::ssize(first));
  if (first != header_) {
    throw Error(fmt::format("{} holds something other than a window log of these devices",
                            excerpt(path_, 200)),
                "Name another file, or remove this one.");
  }
  return file.seekg(-1, std::ios::end).get() == '\n' ? "" : "\n";
}

void LogFile::write(std::string_view lines) const {
  for (std::size_t done = 0; done < lines.size();) {
    const std::string_view rest = lines.substr(done);
    if (const ssize_t count = ::write(descriptor_, rest.data(), rest.size()); count > 0) {
      done += count;
      continue;
    }
    const int error = errno;
    const auto torn = static_cast<off_t>(done - (lines.substr(0, done).rfind('\n') + 1));
    const off_t end = lseek(descriptor_, 0, SEEK_CUR);
    if (torn > 0 && end == lseek(descriptor_, 0, SEEK_END))
      std::ignore = ftruncate(descriptor_, end - torn);
    fail(error);
  }
}

void LogFile::fail(int error) const {
  throw Error(fmt::format("cannot write {}: {}", excerpt(path_, 200),
                          std::generic_category().message(error)),
              "Name a file that you may write, on a disk with room.");
}

}  // namespace gputally::meter
