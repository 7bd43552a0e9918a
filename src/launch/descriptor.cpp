#include "launch/descriptor.hpp"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <filesystem>
#include <numeric>

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/text.hpp"

namespace gputally::launch {
namespace {

constexpr int kStreams = 3;

}  // namespace

std::vector<int> open_descriptors() {
  std::vector<int> numbers;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", error))
    numbers.push_back(parse_digits<int>(entry.path().filename().native()).value_or(-1));
  if (error) {
    numbers.resize(1024);
    std::iota(numbers.begin(), numbers.end(), 0);
  }
  return numbers;
}

Descriptor::Descriptor(int number) : number_(number) {
  if (number < 0 || number >= kStreams) return;
  number_ = fcntl(number, F_DUPFD_CLOEXEC, kStreams);
  close(number);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::optional<int> descriptor_named(std::string_view path) {
  if (path == "-" || path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  if (!path.starts_with("/dev/fd/") && !path.starts_with("/proc/self/fd/")) return std::nullopt;
  return parse_digits<int>(path.substr(path.rfind('/') + 1)).value_or(-1);
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) bytes.remove_prefix(written);
    // The job may have left a stream that it shares with us non-blocking.
    pollfd stream{.fd = descriptor, .events = POLLOUT};
    if (written < 0 && (errno != EAGAIN || poll(&stream, 1, -1) < 0)) return false;
  }
  return true;
}

void close_descriptors_but(const std::vector<int>& kept) {
  const auto is_kept = [&](int number) { return std::ranges::find(kept, number) != kept.end(); };
  for (const int number : open_descriptors()) {
    if (!is_kept(number)) close(number);
  }
  const Descriptor null(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (int stream = 0; stream < kStreams; ++stream) {
    if (!is_kept(stream)) dup2(null.number(), stream);
  }
}

bool wait_for_input(const std::vector<int>& descriptors, double wait_s) {
  std::vector<pollfd> watched;
  watched.reserve(descriptors.size());
  for (const int number : descriptors) watched.push_back({.fd = number, .events = POLLIN});
  const auto wait_ms = static_cast<int>(std::ceil(std::max(wait_s, 0.0) * 1000));
  return poll(watched.data(), watched.size(), wait_ms) > 0;
}

}  // namespace gputally::launch
