#include "launch/descriptor.hpp"

#include <algorithm>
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

std::vector<int> open_descriptors() {
  std::vector<int> numbers;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", error))
    numbers.push_back(
        static_cast<int>(parse_digits(entry.path().filename().native()).value_or(-1)));
  if (error) {
    numbers.resize(1024);
    std::iota(numbers.begin(), numbers.end(), 0);
  }
  return numbers;
}

}  // namespace

Descriptor::Descriptor(int number) : number_(number) {
  if (number < 0 || number >= kStreams) return;
  number_ = fcntl(number, F_DUPFD_CLOEXEC, kStreams);
  close(number);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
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
