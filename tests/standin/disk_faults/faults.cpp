// Counts the calls that change a disk, and upsets one of them. tests/standin/disk.py drives it.

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstdlib>

#include <dlfcn.h>
#include <sys/types.h>

namespace {

constexpr int kKill = 9;

template <typename Result = int, typename... Arguments>
Result real(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

/// Zero if it is not set.
long setting(const char* name) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any
  return text == nullptr ? 0 : std::strtol(text, nullptr, 0);
}

class Calls {
 public:
  ~Calls() {
    if (setting("DISK_COUNTS") != 0) static_cast<void>(std::fprintf(stderr, "calls: %ld\n", made_));
  }

  /// Counts a call, and says whether it is to be the last.
  bool is_fatal() { return ++made_ == setting("DISK_KILLS_AT"); }
  [[nodiscard]] bool is_full() const {
    const long from = setting("DISK_FULL_FROM");
    return from != 0 && made_ >= from;
  }

 private:
  long made_ = 0;
};

Calls calls;

template <typename Result = int, typename... Arguments>
Result change(const char* name, Arguments... arguments) {
  if (calls.is_fatal()) real("raise", kKill);
  return real<Result>(name, arguments...);
}

}  // namespace

extern "C" {

/// A fatal one is torn. A full disk still takes what replaces bytes that a file has.
ssize_t pwrite64(int file, const void* bytes, std::size_t size, off64_t offset) {
  if (calls.is_fatal()) {
    real<ssize_t>("pwrite64", file, bytes, size / 2, offset);
    real("raise", kKill);
  }
  if (calls.is_full() &&
      offset + static_cast<off64_t>(size) > real<off64_t>("lseek64", file, off64_t{0}, SEEK_END)) {
    errno = ENOSPC;
    return -1;
  }
  return real<ssize_t>("pwrite64", file, bytes, size, offset);
}

ssize_t pwrite(int file, const void* bytes, std::size_t size, off_t offset) {
  return pwrite64(file, bytes, size, offset);
}

ssize_t copy_file_range(int from, off64_t* from_offset, int to, off64_t* to_offset,
                        std::size_t size, unsigned flags) {
  return change<ssize_t>("copy_file_range", from, from_offset, to, to_offset, size, flags);
}

// Only a power cut could tell that nothing is synced, and the tests need not wait for the disk.
int fsync(int /*file*/) { return change("getpid") > 0 ? 0 : -1; }
int fdatasync(int file) { return fsync(file); }

int unlink(const char* path) { return change("unlink", path); }
int rmdir(const char* path) { return change("rmdir", path); }

/// Its result begins with the type of the file system.
int statfs(const char* path, long* result) {
  const int status = real("statfs", path, result);
  if (const long type = setting("DISK_TYPE"); type != 0 && status == 0) *result = type;
  return status;
}

}  // extern "C"
