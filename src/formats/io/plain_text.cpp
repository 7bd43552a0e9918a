#include "formats/io/plain_text.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "formats/io/decompress.hpp"
#include "formats/io/recode.hpp"

namespace gputally {

std::optional<PlainText> PlainText::of(const std::string& path, std::uint64_t file_bytes) {
  constexpr std::size_t kHeadBytes = std::size_t{64} << 10;
  Input stored = open_range(path, 0, file_bytes);
  if (is_compressed(stored)) return std::nullopt;
  PlainText text;
  text.path_ = path;
  if (stored.peek(kByteOrderMark.size()) == kByteOrderMark)
    text.mark_bytes_ = kByteOrderMark.size();
  text.bytes_ = file_bytes - text.mark_bytes_;
  stored.skip(text.mark_bytes_);
  Input as_read = recoded(open_range(path, 0, file_bytes));
  return as_read.peek(kHeadBytes) == stored.peek(kHeadBytes) ? std::optional(text) : std::nullopt;
}

Input PlainText::open(std::uint64_t begin, std::uint64_t end, OnRead on_read) const {
  return open_range(path_, mark_bytes_ + std::min(begin, end), mark_bytes_ + end,
                    std::move(on_read));
}

std::uint64_t PlainText::offset_at(double share, std::uint64_t begin) const {
  begin = std::min(begin, bytes_);
  return begin + static_cast<std::uint64_t>(share * static_cast<double>(bytes_ - begin));
}

std::uint64_t PlainText::line_after(std::uint64_t offset) const {
  Input input = open(offset, bytes_);
  std::array<char, 4096> buffer{};
  while (const std::size_t count = input.read(buffer)) {
    const std::size_t newline = std::string_view(buffer.data(), count).find('\n');
    if (newline != std::string_view::npos) return offset + newline + 1;
    offset += count;
  }
  return bytes_;
}

}  // namespace gputally
