#pragma once

#include <filesystem>
#include <string>

namespace gputally::history {

/// A private file that is to take a store's place, and with it the sole right to do so. This rests
/// on nothing but `rename`, which every network file system makes atomic.
///
/// The draft lies in the folder `STORE.lock`, which is taken by renaming another onto it: that
/// works only while it is absent or empty. Publishing renames the draft out, and so frees the lock
/// in the same step. A dead writer's lock is broken by deleting its draft, so a writer that was
/// wrongly taken for dead has nothing left to publish.
class Draft {
 public:
  /// Waits for its turn, and starts empty. `name` is for messages.
  Draft(std::filesystem::path store, std::string name, double patience_s);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  [[nodiscard]] std::string path() const { return lock_ / owner_; }

  void copy_store();
  /// Puts it in the store's place, with the store's owner and permissions if there is one.
  void publish();

 private:
  void take_lock(double patience_s);
  /// Deletes the drafts of dead writers, and names one that may be alive.
  [[nodiscard]] std::string clear_lock() const;
  void check(bool has_worked) const;

  std::filesystem::path store_;
  std::string name_;
  std::filesystem::path lock_;
  /// `HOST.PID.RANDOM`.
  std::string owner_;
};

}  // namespace gputally::history
