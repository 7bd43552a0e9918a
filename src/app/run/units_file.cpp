#include "app/run/units_file.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/plain_number.hpp"
#include "base/text.hpp"
#include "launch/descriptor.hpp"

namespace gputally::run {
namespace {

constexpr const char* kRemedy = "Have the job write its total so far, as in `echo 12800 > FILE`.";
/// File systems keep coarse times, and a server's clock can differ.
constexpr double kClockSlackS = 2;

}  // namespace

double read_units(const std::string& path, double since_unix_s) {
  const launch::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  std::array<char, 4096> tail{};
  const bool is_open = file && fstat(file.number(), &status) == 0;
  const off_t from = std::max<off_t>(0, status.st_size - std::ssize(tail));
  const ssize_t count = is_open ? pread(file.number(), tail.data(), tail.size(), from) : -1;
  if (count < 0)
    throw Error(fmt::format("cannot read {}: {}", path, std::generic_category().message(errno)),
                kRemedy);
  if (static_cast<double>(status.st_mtime) < since_unix_s - kClockSlackS)
    throw Error(fmt::format("{} is from before the job", path), kRemedy);

  const std::string_view text = trim({tail.data(), static_cast<std::size_t>(count)});
  const std::string_view line = trim(text.substr(text.rfind('\n') + 1));
  if (const Maybe<> units = parse_finite(line); units >= 0.0) return *units;
  throw Error(fmt::format("{} ends with '{}', which is no count", path, excerpt(line)), kRemedy);
}

}  // namespace gputally::run
