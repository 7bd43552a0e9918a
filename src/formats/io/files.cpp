#include "formats/io/files.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <set>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file_faults.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "formats/io/decompress.hpp"
#include "formats/io/open_bytes.hpp"
#include "formats/io/recode.hpp"

namespace gputally {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRemedy = "Check the name, and that you may read it.";

[[noreturn]] void fail_to(std::string_view verb, const std::string& path, int error) {
  const FileFault fault = reading_fault(path, error);
  throw InputError(fmt::format("cannot {}: {}", verb, fault.cause), fault.remedy);
}

class File : public ByteSource {
 public:
  File(const std::string& path, OnRead on_read)
      : descriptor_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC)),
        on_read_(std::move(on_read)) {
    if (descriptor_ < 0) fail_to("open", path, errno);
  }
  ~File() override { close(descriptor_); }

  void confine(std::uint64_t begin, std::uint64_t end) {
    if (lseek(descriptor_, static_cast<off_t>(begin), SEEK_SET) < 0) fail_to("seek", "-", errno);
    bytes_left_ = end - begin;
  }

  std::size_t read(std::span<char> buffer) override {
    buffer = buffer.first(std::min<std::uint64_t>(buffer.size(), bytes_left_));
    ssize_t count = 0;
    while ((count = ::read(descriptor_, buffer.data(), buffer.size())) < 0) {
      if (errno != EINTR && errno != EAGAIN) fail_to("read", "-", errno);
      // Another program may have left the stream non-blocking.
      pollfd stream{.fd = descriptor_, .events = POLLIN};
      poll(&stream, 1, -1);
    }
    bytes_left_ -= count;
    if (on_read_) on_read_(count);
    return count;
  }

 private:
  int descriptor_;
  OnRead on_read_;
  std::uint64_t bytes_left_ = UINT64_MAX;
};

class Stream : public ByteSource {
 public:
  Stream(std::unique_ptr<ByteSource> source, Progress& progress)
      : source_(std::move(source)), progress_(progress) {}

  std::size_t read(std::span<char> buffer) override {
    const std::size_t count = source_->read(buffer);
    progress_.advance(count);
    return count;
  }

 private:
  std::unique_ptr<ByteSource> source_;
  Progress& progress_;
};

void check_count(std::size_t files) {
  if (files <= limits::kInputFiles) return;
  throw Error(fmt::format("there are more than {}", counted(limits::kInputFiles, "input file")),
              "Name a smaller folder, or join files that have the same columns with `cat`.");
}

std::vector<std::string> files_under(const std::string& folder) {
  std::vector<std::string> paths;
  try {
    fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink);
    std::set<fs::path> visited{fs::canonical(folder)};
    for (; entry != end(entry); ++entry) {
      if (entry->path().filename().string().starts_with('.') ||
          (entry->is_directory() && !visited.insert(fs::canonical(*entry)).second)) {
        entry.disable_recursion_pending();
      } else if (entry->is_regular_file() || !entry->exists()) {
        paths.push_back(entry->path().string());
        check_count(paths.size());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw Error(fmt::format("{}: cannot list all of it: {}", folder, error.code().message()),
                kRemedy);
  }
  if (paths.empty()) throw Error(fmt::format("{}: the folder holds no files", folder), kRemedy);
  std::ranges::sort(paths);
  return paths;
}

struct stat status_of(const std::string& path) {
  struct stat status{};
  if ((path == "-" ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status)) != 0) {
    const FileFault fault = reading_fault(path, errno);
    throw Error(fmt::format("{}: {}", path, fault.cause), fault.remedy);
  }
  return status;
}

}  // namespace

std::vector<InputFile> list_files(const std::vector<std::string>& paths, const Streams& streams) {
  std::vector<InputFile> files;
  std::set<std::pair<dev_t, ino_t>> seen;
  for (const std::string& named : paths) {
    if (const auto stream = streams.find(named); stream != streams.end()) {
      files.push_back({.path = named, .open = stream->second});
      continue;
    }
    const bool is_folder = S_ISDIR(status_of(named).st_mode);
    for (const std::string& path : is_folder ? files_under(named) : std::vector{named}) {
      const struct stat status = status_of(path);
      if (!seen.emplace(status.st_dev, status.st_ino).second) continue;
      files.push_back(
          {.path = path,
           .bytes = S_ISREG(status.st_mode) ? static_cast<std::uint64_t>(status.st_size) : 0,
           .is_from_folder = is_folder});
    }
    check_count(files.size());
  }
  return files;
}

Input open_bytes(const std::string& path, OnRead on_read) {
  return Input(std::make_unique<File>(path, std::move(on_read)));
}

Input open_range(const std::string& path, std::uint64_t begin, std::uint64_t end, OnRead on_read) {
  auto file = std::make_unique<File>(path, std::move(on_read));
  file->confine(begin, end);
  return Input(std::move(file));
}

Input open_bytes(const InputFile& file, Progress& progress) {
  if (file.open) return Input(std::make_unique<Stream>(file.open(), progress));
  return open_bytes(file.path, [&progress](std::size_t bytes) { progress.advance(bytes); });
}

Input open_text(const InputFile& file, Progress& progress) {
  return recoded(decompressed(open_bytes(file, progress)));
}

}  // namespace gputally
