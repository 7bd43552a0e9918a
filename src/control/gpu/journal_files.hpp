#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "control/gpu/journal.hpp"
#include "launch/descriptor.hpp"

namespace gputally::control {

/// One user's folder of journals. It is checked once it is open, and no link in it is followed, so
/// nobody can swap anything in afterwards.
class JournalFolder {
 public:
  /// Nothing if it is absent, is a link, or could be written by anybody but its owner.
  static std::optional<JournalFolder> open(const std::filesystem::path& path);

  [[nodiscard]] bool is_ours() const;

  [[nodiscard]] std::optional<JournalEntry> read(const std::string& name) const;
  [[nodiscard]] std::vector<JournalEntry> read_all() const;
  /// Whether `read_all` would miss some of its files.
  [[nodiscard]] bool is_crowded() const;
  /// Whole or not at all, and on the disk when it returns. False with `errno` set.
  [[nodiscard]] bool write(const JournalEntry& entry) const;
  void remove(const std::string& name) const;

  /// Makes an owner's file, which stays locked until the descriptor closes or the process ends.
  [[nodiscard]] launch::Descriptor claim(const std::string& owner) const;
  void remove_dead_owners() const;

  /// Keeps others from one GPU's entries.
  class Turn {
   public:
    /// Gives up after some seconds, since its holder may have hung in the driver.
    Turn(const JournalFolder& folder, std::string_view gpu_uuid);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    explicit operator bool() const { return is_held_; }

   private:
    launch::Descriptor file_;
    bool is_held_ = false;
  };

 private:
  [[nodiscard]] launch::Descriptor open_file(const std::string& name, int flags) const;
  [[nodiscard]] bool is_alive(const std::string& owner) const;

  std::filesystem::path path_;
  launch::Descriptor descriptor_;
  std::uint32_t uid_ = 0;
};

std::string entry_name(std::string_view gpu_uuid, device::Knob knob);

/// One that no other owner has had.
std::string new_owner_name();

/// Returns once the owner has let go of its file, however it ended.
void wait_for_owner(const launch::Descriptor& owner_file);

}  // namespace gputally::control
