#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.hpp"

namespace gputally {

/// A fault in an input's content. Whoever opened the input adds its name to the message.
class InputError : public Error {
 public:
  /// `line` is 0 if the fault is not on one line.
  InputError(const std::string& cause, std::string remedy, std::int64_t line = 0)
      : Error(cause, std::move(remedy)), line_(line) {}

  [[nodiscard]] std::int64_t line() const { return line_; }
  /// As `name:line: cause`, with the same remedy.
  [[nodiscard]] Error in_file(std::string_view name) const;

 private:
  std::int64_t line_;
};

/// The input is of no kind that is asked for. Inside a folder that is only a warning.
class WrongKindOfInput : public InputError {
 public:
  using InputError::InputError;
};

class ByteSource {
 public:
  ByteSource() = default;
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  /// Fills some of `buffer`, which is not empty, and returns how much; 0 means the end.
  virtual std::size_t read(std::span<char> buffer) = 0;
};

/// A stream of bytes with look-ahead, so that a format can be recognised on a pipe too.
class Input {
 public:
  explicit Input(std::unique_ptr<ByteSource> source) : source_(std::move(source)) {}

  /// The next `bytes` bytes, fewer only at the end. The view lasts until the next call.
  std::string_view peek(std::size_t bytes);
  /// Like `peek`, but without a last line that is cut short by the count.
  std::string_view peek_lines(std::size_t bytes);
  /// Passes over bytes that `peek` has shown.
  void skip(std::size_t bytes) { position_ += bytes; }
  /// Fills `buffer`, short only at the end, and returns how much.
  std::size_t read(std::span<char> buffer);
  /// Puts bytes back, to be read next.
  void unread(std::string_view bytes);

 private:
  std::size_t read_source(std::span<char> buffer);

  std::unique_ptr<ByteSource> source_;
  std::string ahead_;
  std::size_t position_ = 0;
  bool has_ended_ = false;
};

/// A source that makes its bytes from another input's, one piece at a time.
class Converter : public ByteSource {
 public:
  explicit Converter(Input input) : input_(std::move(input)) {}

  std::size_t read(std::span<char> buffer) final;

 private:
  /// Appends the next piece, which may be empty, to `output`. Returns false at the end.
  virtual bool convert(Input& input, std::string& output) = 0;

  Input input_;
  std::string piece_;
  std::size_t position_ = 0;
};

/// For tests, and for text that is already in memory.
Input input_of(std::string_view bytes);

}  // namespace gputally
