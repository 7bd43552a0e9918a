#include "base/temporary_file.hpp"

#include <cerrno>
#include <system_error>

#include <fmt/format.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/leftovers.hpp"
#include "base/system.hpp"

namespace gputally {

TemporaryFile::TemporaryFile() : folder_(environment_variable("TMPDIR").value_or("")) {
  if (folder_.empty()) folder_ = "/tmp";
  std::string name = folder_ + "/gputally-XXXXXX";
  descriptor_ = make_leftover_file(name);
  if (descriptor_ < 0) fail();
  unlink(name.c_str());
  forget_leftover(name);
}

TemporaryFile::~TemporaryFile() { close(descriptor_); }

void TemporaryFile::append(std::span<const std::byte> bytes) {
  size_ += bytes.size();
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes = bytes.subspan(written);
  }
}

void TemporaryFile::read_at(std::uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count == 0 || (count < 0 && errno != EINTR)) fail();
    if (count < 0) continue;
    bytes = bytes.subspan(count);
    offset += count;
  }
}

std::string TemporaryFile::path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

void TemporaryFile::fail() const {
  throw Error(fmt::format("cannot use a temporary file in {}: {}", folder_,
                          std::generic_category().message(errno)),
              "Set TMPDIR to a folder with room, such as your scratch space.");
}

}  // namespace gputally
