#include "formats/io/input.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace gputally {
namespace {

constexpr std::size_t kReadAheadBytes = std::size_t{64} << 10;

class NoBytes : public ByteSource {
 public:
  std::size_t read(std::span<char> /*buffer*/) override { return 0; }
};

}  // namespace

Error InputError::in_file(std::string_view name) const {
  const std::string line = line_ > 0 ? fmt::format(":{}", line_) : "";
  return {fmt::format("{}{}: {}", name, line, what()), remedy()};
}

std::size_t Input::read_source(std::span<char> buffer) {
  std::size_t filled = 0;
  while (filled < buffer.size() && !has_ended_) {
    const std::size_t count = source_->read(buffer.subspan(filled));
    has_ended_ = count == 0;
    filled += count;
  }
  return filled;
}

std::string_view Input::peek(std::size_t bytes) {
  if (ahead_.size() - position_ < bytes && !has_ended_) {
    ahead_.erase(0, std::exchange(position_, 0));
    while (ahead_.size() < bytes && !has_ended_) {
      const std::size_t held = ahead_.size();
      ahead_.resize(held + kReadAheadBytes);
      ahead_.resize(held + read_source(std::span(ahead_).subspan(held)));
    }
  }
  return std::string_view(ahead_).substr(position_, bytes);
}

std::string_view Input::peek_lines(std::size_t bytes) {
  const std::string_view text = peek(bytes + 1);
  if (text.size() <= bytes) return text;
  const std::size_t last_newline = text.rfind('\n');
  return last_newline == std::string_view::npos ? text : text.substr(0, last_newline + 1);
}

std::size_t Input::read(std::span<char> buffer) {
  const std::size_t copied = ahead_.copy(buffer.data(), buffer.size(), position_);
  position_ += copied;
  return copied + read_source(buffer.subspan(copied));
}

void Input::unread(std::string_view bytes) {
  if (position_ < bytes.size()) {
    ahead_.insert(0, bytes.size() - position_, '\0');
    position_ = bytes.size();
  }
  position_ -= bytes.size();
  std::ranges::copy(bytes, ahead_.data() + position_);
}

std::size_t Converter::read(std::span<char> buffer) {
  while (position_ == piece_.size()) {
    piece_.clear();
    position_ = 0;
    if (!convert(input_, piece_) && piece_.empty()) return 0;
  }
  const std::size_t copied = piece_.copy(buffer.data(), buffer.size(), position_);
  position_ += copied;
  return copied;
}

Input input_of(std::string_view bytes) {
  Input input(std::make_unique<NoBytes>());
  input.unread(bytes);
  return input;
}

}  // namespace gputally
