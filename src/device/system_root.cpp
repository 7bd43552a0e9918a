#include "device/system_root.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdint>
#include <fstream>
#include <span>

#include <fcntl.h>
#include <unistd.h>

#include "base/system.hpp"
#include "base/text.hpp"

namespace gputally::device {
namespace {

namespace fs = std::filesystem;

struct Contents {
  std::string_view text;
  Fault fault = Fault::kNone;
};

Fault fault_of(int error) {
  if (error == EACCES || error == EPERM) return Fault::kNoPermission;
  return error == ENOENT || error == ENODEV ? Fault::kLost : Fault::kFailed;
}

/// No file stays open, since a job that detaches itself closes descriptors and reuses them.
Contents read_into(std::span<char> buffer, const fs::path& file) {
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return {.fault = fault_of(errno)};
  const ssize_t count = read(descriptor, buffer.data(), buffer.size());
  const int error = errno;
  close(descriptor);
  if (count < 0) return {.fault = fault_of(error)};
  return {.text = trim({buffer.data(), static_cast<std::size_t>(count)})};
}

}  // namespace

fs::path system_path(std::string_view path) {
  return environment_variable("GPUTALLY_SYSTEM_ROOT").value_or("") + std::string(path);
}

std::string read_system_text(const fs::path& file) {
  std::array<char, 4096> buffer{};
  return std::string(read_into(buffer, file).text);
}

std::string read_system_field(const fs::path& file, std::string_view name, char separator) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    std::string_view rest = line;
    if (trim(take_until(rest, separator)) == name) return std::string(trim(rest));
  }
  return "";
}

Reading read_system_number(const fs::path& file) {
  std::array<char, 32> buffer{};
  const auto [text, fault] = read_into(buffer, file);
  if (fault != Fault::kNone) return Reading::failed(fault);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size())
    return Reading::failed(Fault::kFailed);
  return {.value = static_cast<double>(number)};
}

std::vector<fs::path> list_system_folder(const fs::path& folder, std::string_view prefix) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != end(entry); entry.increment(error)) {
    if (entry->path().filename().native().starts_with(prefix)) paths.push_back(entry->path());
  }
  std::ranges::sort(paths);
  return paths;
}

bool is_present(const fs::path& path) { return access(path.c_str(), F_OK) == 0; }

std::string boot_id() { return read_system_text("/proc/sys/kernel/random/boot_id"); }

std::filesystem::path state_folder() {
  const std::string named = environment_variable("GPUTALLY_STATE_DIR").value_or("");
  std::error_code ignored;
  return named.empty() ? "/var/tmp" : std::filesystem::absolute(named, ignored);
}

}  // namespace gputally::device
