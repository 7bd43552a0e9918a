#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "settings/toml_library.hpp"

/// Strict reading of what a TOML file holds. toml++ is slow to compile, so no header includes this
/// one.
namespace gputally::settings_toml {

/// A value in the file, with its key, so that every complaint can say where it is.
class Entry {
 public:
  using Reader = std::function<void(const Entry&)>;

  Entry(std::string key, const toml::node& node) : key_(std::move(key)), node_(node) {}

  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] bool is_table() const { return node_.is_table(); }
  [[nodiscard]] bool is_number() const { return node_.is_number(); }

  [[noreturn]] void fail(std::string_view cause, std::string remedy) const {
    const toml::source_region& where = node_.source();
    throw Error(fmt::format("{}:{}: '{}' {}", where.path ? *where.path : "settings",
                            where.begin.line, excerpt(key_), cause),
                std::move(remedy));
  }

  [[nodiscard]] std::string text() const {
    if (!node_.is_string()) fail("is not text", "Put it in double quotes.");
    return to_clean_utf8(node_.value_or(std::string_view{}));
  }

  [[nodiscard]] double number() const {
    const double value = node_.is_number() ? node_.value_or(-1.0) : -1;
    if (std::isnan(value) || value < 0 || value >= 1e9)
      fail("is not a number from 0 to a billion", "Write it without quotes, as in 2.5.");
    return value;
  }

  [[nodiscard]] bool flag() const {
    if (!node_.is_boolean()) fail("is not true or false", "Write one of those, without quotes.");
    return node_.value_or(false);
  }

  [[nodiscard]] double wall_s() const {
    const toml::date_time when = node_.is_date() ? toml::date_time(node_.as_date()->get())
                                                 : node_.value_or(toml::date_time{});
    if (!(node_.is_date() || node_.is_date_time()) || when.offset) {
      fail("is not a local date or time",
           "Write it without quotes or an offset, as in 2025-03-01 or 2025-03-01T08:00:00.");
    }
    return wall_s_of({.year = when.date.year, .month = when.date.month, .day = when.date.day}) +
           (when.time.hour * kHour) + (when.time.minute * kMinute) + when.time.second;
  }

  /// A list, or one value that stands for a list of one.
  [[nodiscard]] std::vector<Entry> elements() const {
    if (!node_.is_array()) return {*this};
    std::vector<Entry> entries;
    for (const toml::node& element : *node_.as_array()) entries.emplace_back(key_, element);
    return entries;
  }

  [[nodiscard]] std::vector<std::string> texts() const {
    std::vector<std::string> all;
    for (const Entry& element : elements()) all.push_back(element.text());
    return all;
  }

  [[nodiscard]] std::vector<Entry> members() const {
    if (!is_table()) fail("is not a table", fmt::format("Begin it with a line [{}].", key_));
    std::vector<Entry> entries;
    for (const auto& [key, value] : *node_.as_table())
      entries.emplace_back(std::string(key.str()), value);
    return entries;
  }

  /// Hands each member to the reader of its key. A misspelt key would be silently wrong, so it
  /// fails.
  void read(std::initializer_list<std::pair<std::string_view, Reader>> readers) const {
    for (const Entry& member : members()) {
      const auto* reader = std::ranges::find_if(
          readers, [&](const auto& each) { return each.first == member.key(); });
      if (reader == readers.end()) {
        member.fail("is not a setting", fmt::format("The settings here are: {}.",
                                                    fmt::join(readers | std::views::keys, ", ")));
      }
      reader->second(member);
    }
  }

 private:
  std::string key_;
  const toml::node& node_;
};

inline Entry::Reader into(std::string& text) {
  return [&](const Entry& entry) { text = entry.text(); };
}
inline Entry::Reader into(std::vector<std::string>& texts) {
  return [&](const Entry& entry) { texts = entry.texts(); };
}
template <typename Number>
Entry::Reader into(Number& number, double scale = 1) {
  return [&number, scale](const Entry& entry) {
    number = static_cast<Number>(entry.number() * scale);
  };
}

template <typename T>
std::vector<T> read_each(const std::vector<Entry>& entries, T (*read)(const Entry&)) {
  std::vector<T> all;
  std::ranges::transform(entries, std::back_inserter(all), read);
  return all;
}

}  // namespace gputally::settings_toml
