#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/maybe.hpp"
#include "formats/json/value.hpp"
#include "model/predict/quantity.hpp"

/// What the model's file and the calibrations' have in common.
namespace gputally::predict {

/// A value in a file that gputally wrote. Whatever is missing, or of another type, or out of range
/// is an `InputError` that names its key.
class StoredValue {
 public:
  StoredValue(JsonValue value, std::string_view key) : value_(value), key_(key) {}

  /// `key` must outlive the result.
  StoredValue operator[](std::string_view key) const { return {value_[key], key}; }
  explicit operator bool() const { return static_cast<bool>(value_); }

  [[nodiscard]] bool is_number() const { return static_cast<bool>(value_.number()); }
  [[nodiscard]] bool is_true() const { return value_.is_true(); }
  [[nodiscard]] double number(double least, double most) const;
  [[nodiscard]] Maybe<> number_or_null(double least, double most) const;
  [[nodiscard]] std::int64_t whole(std::int64_t least, std::int64_t most) const;
  [[nodiscard]] std::string text() const { return std::string(value_.text()); }
  [[nodiscard]] std::vector<StoredValue> list() const;

  /// The one of `choices` that `name` gives this text for.
  template <typename Choices, typename Name>
  [[nodiscard]] auto one_of(const Choices& choices, Name name) const {
    for (const auto choice : choices) {
      if (name(choice) == value_.text()) return choice;
    }
    refuse();
  }
  [[nodiscard]] Quantity quantity() const { return one_of(kQuantities, key_of); }

  [[noreturn]] void refuse() const;

 private:
  JsonValue value_;
  std::string_view key_;
};

struct StoredFormat {
  /// The value of the file's `format`.
  std::string_view name;
  int version = 1;
  /// How to get a sound one.
  std::string_view remedy;
};

/// Up to and including the comma after the version.
std::string opening_of(const StoredFormat& format);

/// Checks the format and its version, and hands the whole to `read`. Errors begin with `name`.
void parse_stored(std::string_view text, const std::string& name, const StoredFormat& format,
                  const std::function<void(const StoredValue&)>& read);

/// The text of a file of at most 64 MiB.
std::string read_stored(const std::string& path);

std::string json_number(Maybe<> number);

}  // namespace gputally::predict
