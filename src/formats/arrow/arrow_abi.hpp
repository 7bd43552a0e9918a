#pragma once

#include <cstdint>
#include <utility>

/// The layouts of Arrow's C data and stream interfaces, which are frozen so that a program can
/// declare them and need no library: https://arrow.apache.org/docs/format/CDataInterface.html
namespace gputally::arrow {

inline constexpr std::int64_t kNullableFlag = 2;

struct Schema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  Schema** children;
  Schema* dictionary;
  void (*release)(Schema*);
  void* private_data;
};

struct Array {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  Array** children;
  Array* dictionary;
  void (*release)(Array*);
  void* private_data;
};

struct Stream {
  int (*get_schema)(Stream*, Schema*);
  int (*get_next)(Stream*, Array*);
  const char* (*get_last_error)(Stream*);
  void (*release)(Stream*);
  void* private_data;
};

/// One of the three, released in the end unless somebody has taken it over.
template <typename Struct>
class Owned {
 public:
  Owned() = default;
  /// Takes it over.
  explicit Owned(Struct& other) : held_(other) { other.release = nullptr; }
  Owned(Owned&& other) noexcept : Owned(other.held_) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(held_, other.held_);
    return *this;
  }
  ~Owned() {
    if (held_.release != nullptr) held_.release(&held_);
  }

  Struct* get() { return &held_; }
  Struct* operator->() { return &held_; }

 private:
  Struct held_{};
};

}  // namespace gputally::arrow
