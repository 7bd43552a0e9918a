#pragma once

#include <any>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace gputally {

/// Whole records of an input, which can be parsed without the rest of it.
class Chunk {
 public:
  /// Vector code may read this far past the text.
  static constexpr std::size_t kPaddingBytes = 64;
  /// Small enough to stay in a core's own cache between reading and parsing.
  static constexpr std::size_t kUsualBytes = std::size_t{256} << 10;

  /// Where a record lies, for formats whose records are found while reading.
  struct Record {
    std::size_t offset = 0;
    std::size_t bytes = 0;
    std::int64_t line = 0;
  };

  [[nodiscard]] std::string_view text() const { return {storage_.data(), size_}; }
  [[nodiscard]] std::string_view text_of(const Record& record) const {
    return text().substr(record.offset, record.bytes);
  }

  /// Room for more text; `resize` then says how much there is in all.
  std::span<char> room(std::size_t bytes) {
    if (storage_.size() < size_ + bytes + kPaddingBytes)
      storage_.resize(size_ + bytes + kPaddingBytes);
    return std::span(storage_).subspan(size_, bytes);
  }
  void resize(std::size_t bytes) { size_ = bytes; }
  void append(std::string_view bytes) {
    size_ += bytes.copy(room(bytes.size()).data(), bytes.size());
  }
  void add_record(std::string_view bytes, std::int64_t line) {
    records.push_back({.offset = size_, .bytes = bytes.size(), .line = line});
    append(bytes);
  }
  void clear() {
    size_ = 0;
    records.clear();
    context.reset();
  }

  std::vector<Record> records;
  /// What only reading in turn can tell, for the parser of the same format.
  std::any context;

 private:
  std::vector<char> storage_;
  std::size_t size_ = 0;
};

}  // namespace gputally
