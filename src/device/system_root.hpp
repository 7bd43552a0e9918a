#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "device/device.hpp"

/// The kernel's files: those under /sys, /proc, /dev and /etc.
namespace gputally::device {

/// An absolute path, moved under `GPUTALLY_SYSTEM_ROOT` if that is set.
std::filesystem::path system_path(std::string_view path);

/// Its first few kilobytes, trimmed. Empty if it cannot be read.
std::string read_system_text(const std::filesystem::path& file);

/// From a file of any length with lines such as `name: value`. Empty if no line has that name.
std::string read_system_field(const std::filesystem::path& file, std::string_view name,
                              char separator = ':');

/// A file that holds one whole number.
Reading read_system_number(const std::filesystem::path& file);

/// What a folder holds whose name begins with `prefix`, in order of name.
std::vector<std::filesystem::path> list_system_folder(const std::filesystem::path& folder,
                                                      std::string_view prefix = "");

bool is_present(const std::filesystem::path& path);

/// Changes when the machine restarts. Empty without /proc.
std::string boot_id();

/// Where processes leave each other what must outlive them: `GPUTALLY_STATE_DIR`, or /var/tmp,
/// which a scheduler is less likely than /tmp to make private to a job.
std::filesystem::path state_folder();

}  // namespace gputally::device
