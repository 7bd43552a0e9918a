#include "control/gpu/journal_files.hpp"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <random>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system.hpp"
#include "base/text.hpp"
#include "control/gpu/journal_format.hpp"
#include "device/system_root.hpp"
#include "launch/process_status.hpp"
#include "launch/slurm_job.hpp"

namespace gputally::control {
namespace {

using launch::Descriptor;

constexpr std::string_view kRootFolder = "/run/gputally";
constexpr std::string_view kFolderPrefix = "gputally-";
constexpr std::size_t kMostEntryBytes = 4096;
/// Four knobs on each of a thousand GPUs.
constexpr std::size_t kMostFiles = 4096;
constexpr double kLongestTurnS = 5;

/// With its namespace and its start, a pid names one process for the whole of a boot.
std::string this_process() {
  const auto status = launch::parse_process_status(device::read_system_text("/proc/self/stat"));
  struct stat space{};
  stat("/proc/self/ns/pid", &space);
  return fmt::format("{}-{}-{}-", getpid(), space.st_ino, status ? status->start_time : "0");
}

struct Listing {
  std::vector<std::string> names;
  bool is_cut = false;
};

Listing files_in(const std::filesystem::path& folder, std::string_view suffix) {
  std::vector<std::string> names;
  std::error_code error;
  std::filesystem::directory_iterator item(folder, error);
  for (std::size_t seen = 0; !error && item != decltype(item){} && seen < kMostFiles;
       item.increment(error), ++seen) {
    if (item->path().native().ends_with(suffix)) names.push_back(item->path().filename());
  }
  std::ranges::sort(names);
  return {.names = std::move(names), .is_cut = item != decltype(item){}};
}

bool is_state_folder_named() {
  return !environment_variable("GPUTALLY_STATE_DIR").value_or("").empty();
}

}  // namespace

std::filesystem::path journal_folder() {
  if (geteuid() == 0 && !is_state_folder_named()) return kRootFolder;
  return journal_folder_under(device::state_folder());
}

std::filesystem::path journal_folder_under(const std::filesystem::path& state_folder) {
  return state_folder / fmt::format("{}{}", kFolderPrefix, geteuid());
}

std::vector<std::filesystem::path> all_journal_folders() {
  std::vector<std::filesystem::path> all{journal_folder()};
  if (geteuid() != 0 && !is_state_folder_named()) all.emplace_back(kRootFolder);
  for (const auto& folder : device::list_system_folder(device::state_folder(), kFolderPrefix)) {
    const auto uid = parse_digits(folder.filename().string().substr(kFolderPrefix.size()));
    struct stat status{};
    if (uid && lstat(folder.c_str(), &status) == 0 && std::cmp_equal(status.st_uid, *uid) &&
        status.st_uid != geteuid())
      all.push_back(folder);
  }
  return all;
}

std::vector<JournalEntry> read_journals(const std::filesystem::path& folder) {
  const auto opened = JournalFolder::open(folder);
  // Whoever made a folder in this user's name does not speak for this user.
  if (!opened || (folder == journal_folder() && !opened->is_ours())) return {};
  return opened->read_all();
}

Warning warning_about(const JournalEntry& entry) {
  const std::string file = excerpt(entry.file.string(), 300);
  if (entry.is_unread_rest) {
    return {.id = "journal-crowded",
            .text = fmt::format("Only a part of {} was read, since {}.", file, entry.defect),
            .remedy = "Move away the files that are not gputally's, and run `gputally restore`."};
  }
  return {.id = "journal-unreadable",
          .text = fmt::format("{} cannot be used: {}.", file, entry.defect),
          .remedy = "Try the newest gputally. Otherwise check the GPU's settings, and delete it."};
}

std::string entry_name(std::string_view gpu_uuid, device::Knob knob) {
  return fmt::format("{}.{}.json", launch::safe_in_file_name(gpu_uuid), device::name_of(knob));
}

std::string new_owner_name() {
  return fmt::format("{}{:08x}.owner", this_process(), std::random_device{}());
}

// A record lock, unlike a pipe or flock, is not inherited: it ends with its process, whatever
// children that leaves, and means the same in every pid namespace.
void wait_for_owner(const Descriptor& owner_file) {
  struct flock lock{.l_type = F_RDLCK};
  while (fcntl(owner_file.number(), F_SETLKW, &lock) != 0)
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
}

std::optional<JournalFolder> JournalFolder::open(const std::filesystem::path& path) {
  JournalFolder folder;
  folder.path_ = path;
  folder.descriptor_ =
      Descriptor(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  if (fstat(folder.descriptor_.number(), &status) != 0 ||
      (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    return std::nullopt;
  folder.uid_ = status.st_uid;
  return folder;
}

bool JournalFolder::is_ours() const { return uid_ == geteuid(); }

Descriptor JournalFolder::open_file(const std::string& name, int flags) const {
  const int safely = O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
  Descriptor file(openat(descriptor_.number(), name.c_str(), flags | safely, 0600));
  struct stat status{};
  if (!file) return file;
  if (fstat(file.number(), &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == uid_)
    return file;
  errno = EPERM;
  return {};
}

bool JournalFolder::is_alive(const std::string& owner) const {
  // Closing any descriptor of one of our own would drop its lock.
  if (owner.starts_with(this_process()))
    return faccessat(descriptor_.number(), owner.c_str(), F_OK, 0) == 0;
  const Descriptor file = open_file(owner, O_RDONLY);
  if (!file) return errno == EMFILE || errno == ENFILE;
  struct flock lock{.l_type = F_RDLCK};
  return fcntl(file.number(), F_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

std::optional<JournalEntry> JournalFolder::read(const std::string& name) const {
  const Descriptor file = open_file(name, O_RDONLY);
  if (!file && errno == ENOENT) return std::nullopt;
  std::string text(kMostEntryBytes, '\0');
  const ssize_t size = ::read(file.number(), text.data(), text.size());
  text.resize(std::max<ssize_t>(size, 0));
  JournalEntry entry =
      size < 0 ? JournalEntry{.defect = "it cannot be read as a plain file"} : parse_entry(text);
  if (entry.defect.empty() && name != entry_name(entry.gpu_uuid, entry.original.knob))
    entry = {.defect = "its name is that of another GPU or setting"};
  entry.file = path_ / name;
  entry.uid = uid_;
  entry.is_owner_alive = entry.defect.empty() && entry.is_of_this_boot && is_alive(entry.owner);
  return entry;
}

std::vector<JournalEntry> JournalFolder::read_all() const {
  std::vector<JournalEntry> entries;
  const Listing listing = files_in(path_, ".json");
  for (const std::string& name : listing.names) {
    if (auto entry = read(name)) entries.push_back(std::move(*entry));
  }
  if (listing.is_cut) {
    entries.push_back({.file = path_,
                       .uid = uid_,
                       .defect = fmt::format("it has over {} files", with_thousands(kMostFiles)),
                       .is_unread_rest = true});
  }
  return entries;
}

bool JournalFolder::is_crowded() const { return files_in(path_, ".json").is_cut; }

bool JournalFolder::write(const JournalEntry& entry) const {
  const std::string name = entry_name(entry.gpu_uuid, entry.original.knob);
  const std::string draft = name + ".draft";
  const int folder = descriptor_.number();
  const Descriptor file = open_file(draft, O_WRONLY | O_CREAT | O_TRUNC);
  return file && launch::write_all(file.number(), format_entry(entry)) &&
         fchmod(file.number(), 0644) == 0 && fsync(file.number()) == 0 &&
         renameat(folder, draft.c_str(), folder, name.c_str()) == 0 &&
         (fsync(folder) == 0 || errno == EINVAL);
}

void JournalFolder::remove(const std::string& name) const {
  unlinkat(descriptor_.number(), name.c_str(), 0);
}

Descriptor JournalFolder::claim(const std::string& owner) const {
  // Until it is locked, nobody may take it for a dead owner's, or lock it first.
  const std::string draft = owner + ".draft";
  const int folder = descriptor_.number();
  Descriptor file = open_file(draft, O_RDWR | O_CREAT | O_EXCL);
  struct flock lock{.l_type = F_WRLCK};
  if (file && fcntl(file.number(), F_SETLK, &lock) == 0 && fchmod(file.number(), 0644) == 0 &&
      renameat(folder, draft.c_str(), folder, owner.c_str()) == 0)
    return file;
  return {};
}

void JournalFolder::remove_dead_owners() const {
  for (const std::string& owner : files_in(path_, ".owner").names) {
    if (!is_alive(owner)) remove(owner);
  }
}

JournalFolder::Turn::Turn(const JournalFolder& folder, std::string_view gpu_uuid)
    : file_(folder.open_file(fmt::format(".{}.lock", launch::safe_in_file_name(gpu_uuid)),
                             O_RDWR | O_CREAT)) {
  const double until_s = monotonic_s() + kLongestTurnS;
  while (file_ && monotonic_s() < until_s) {
    is_held_ = flock(file_.number(), LOCK_EX | LOCK_NB) == 0;
    if (is_held_) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

// Closing would not do, if another thread has forked meanwhile.
JournalFolder::Turn::~Turn() { flock(file_.number(), LOCK_UN); }

}  // namespace gputally::control
