#include "history/draft.hpp"

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <random>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/leftovers.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace gputally::history {
namespace {

namespace fs = std::filesystem;

/// Another host's writer is taken for dead once its draft has lain still for this long.
constexpr double kAbandonedSeconds = 6 * kHour;

class Descriptor {
 public:
  Descriptor(const fs::path& path, int flags)
      : number_(open(path.c_str(), flags | O_CLOEXEC, 0600)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  [[nodiscard]] bool is_open() const { return number_ >= 0; }
  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

bool is_abandoned(const fs::path& draft) {
  const std::string name = draft.filename();
  std::string_view rest = name;
  const bool is_from_here = take_until(rest, '.') == host_name();
  const auto pid = parse_digits<pid_t>(take_until(rest, '.'));
  if (is_from_here && pid && kill(*pid, 0) != 0 && errno == ESRCH) return true;
  struct stat status{};
  return stat(draft.c_str(), &status) == 0 &&
         unix_now_s() - static_cast<double>(status.st_mtime) > kAbandonedSeconds;
}

/// As far as this user may.
void copy_permissions(const fs::path& from, int to) {
  struct stat status{};
  if (stat(from.c_str(), &status) != 0) return;
  const bool has_group = fchown(to, status.st_uid, status.st_gid) == 0 ||
                         fchown(to, static_cast<uid_t>(-1), status.st_gid) == 0;
  fchmod(to, status.st_mode & (has_group ? 0777U : 0707U));
  std::vector<char> list(std::size_t{1} << 16);
  for (const char* name : {"system.posix_acl_access", "system.nfs4_acl"}) {
    const ssize_t size = getxattr(from.c_str(), name, list.data(), list.size());
    if (size > 0 && has_group) fsetxattr(to, name, list.data(), size, 0);
  }
}

}  // namespace

Draft::Draft(fs::path store, std::string name, double patience_s)
    : store_(std::move(store)),
      name_(std::move(name)),
      lock_(store_.string() + ".lock"),
      owner_(fmt::format("{}.{}.{:x}", host_name(), getpid(), std::random_device()())) {
  // Another writer's lock is never empty, so a signal cannot take it away.
  note_leftover(lock_);
  note_leftover(path());
  take_lock(patience_s);
}

Draft::~Draft() {
  unlink(path().c_str());
  rmdir(lock_.c_str());
  forget_leftover(path());
  forget_leftover(lock_);
}

void Draft::take_lock(double patience_s) {
  const double deadline_s = monotonic_s() + patience_s;
  const fs::path offer = fmt::format("{}.{}", lock_.string(), owner_);
  note_leftover(offer);
  note_leftover(offer / owner_);
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    if (const std::string holder = clear_lock(); !holder.empty()) {
      if (monotonic_s() < deadline_s) continue;
      throw Error(fmt::format("{} is being changed by another process", name_),
                  fmt::format("Try again when that has ended. If it has died, delete {}, which is "
                              "named after its host and process.",
                              holder));
    }
    check(mkdir(offer.c_str(), 0777) == 0);
    const bool is_taken = Descriptor(offer / owner_, O_WRONLY | O_CREAT | O_EXCL).is_open() &&
                          std::rename(offer.c_str(), lock_.c_str()) == 0;
    if (is_taken) return;
    const int cause = errno;
    // NFS can report a failure for a rename that it has made.
    if (access(path().c_str(), F_OK) == 0) return;
    unlink((offer / owner_).c_str());
    rmdir(offer.c_str());
    errno = cause;
    check((cause == ENOTEMPTY || cause == EEXIST) && monotonic_s() < deadline_s + 1);
  }
}

std::string Draft::clear_lock() const {
  std::error_code failure;
  for (fs::directory_iterator entry(lock_, failure); !failure && entry != fs::directory_iterator();
       entry.increment(failure)) {
    if (!is_abandoned(entry->path()) || unlink(entry->path().c_str()) != 0) return entry->path();
  }
  return "";
}

void Draft::copy_store() {
  // Opening it for writing shows that this user may change it.
  const Descriptor from(store_, O_RDWR);
  check(from.is_open());
  const Descriptor to(path(), O_WRONLY);
  check(to.is_open());
  constexpr std::size_t kBlockBytes = std::size_t{1} << 22;
  // A server may do this by itself, or at no cost at all.
  while (copy_file_range(from.get(), nullptr, to.get(), nullptr, 16 * kBlockBytes, 0) > 0) {
  }
  std::vector<char> block(kBlockBytes);
  while (const ssize_t size = read(from.get(), block.data(), block.size())) {
    check(size > 0);
    errno = ENOSPC;
    check(write(to.get(), block.data(), size) == size);
  }
  check(fsync(to.get()) == 0);
}

void Draft::publish() {
  {
    const Descriptor draft(path(), O_WRONLY);
    if (!draft.is_open() && errno == ENOENT) {
      throw Error(fmt::format("the lock on {} was taken away, so nothing was changed", name_),
                  "Try again.");
    }
    check(draft.is_open());
    copy_permissions(store_, draft.get());
    check(fsync(draft.get()) == 0);
  }
  check(std::rename(path().c_str(), store_.c_str()) == 0);
  fsync(Descriptor(store_.parent_path(), O_RDONLY).get());
}

void Draft::check(bool has_worked) const {
  if (has_worked) return;
  throw Error(fmt::format("cannot write {}: {}", name_, std::generic_category().message(errno)),
              "Check that its folder exists, that you may write to both, and that there is room "
              "for a second copy of it.");
}

}  // namespace gputally::history
