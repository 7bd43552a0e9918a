#pragma once

#include <cstddef>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

namespace gputally {

/// How much of a document a page holds.
struct PageLimits {
  std::size_t table_rows = 500;
  std::size_t chart_rows = 20'000;
  /// For every other list: sections, findings, columns, inputs.
  std::size_t items = 256;
  std::size_t text_bytes = 16'000;

  [[nodiscard]] PageLimits halved() const {
    return {.table_rows = table_rows / 2,
            .chart_rows = chart_rows / 2,
            .items = items / 2,
            .text_bytes = text_bytes / 2};
  }
};

/// Names in tables and charts are cut to this.
inline constexpr std::size_t kPageNameBytes = 160;

/// At most `max_bytes` of the text, in whole characters, and then `…` if there was more.
std::string shortened(std::string_view text, std::size_t max_bytes);

/// Sentences, in which what stands between backticks is set as code.
struct Prose {
  std::string_view text;
};

/// Builds markup within limits. Only literals can be markup: every argument is escaped.
class Html {
 public:
  explicit Html(PageLimits limits) : limits_(limits) {}

  [[nodiscard]] const PageLimits& limits() const { return limits_; }
  /// Whether a list or a text has been cut short.
  [[nodiscard]] bool has_left_out() const { return has_left_out_; }

  template <typename... Texts>
  void add(fmt::format_string<std::conditional_t<true, std::string, Texts>...> markup,
           const Texts&... texts) {
    text_ += fmt::format(markup, escaped(texts)...);
  }

  /// Nothing if the text is empty.
  void add_if_any(fmt::format_string<std::string> markup, std::string_view text) {
    if (!text.empty()) add(markup, text);
  }

  void add_prose(fmt::format_string<std::string> markup, std::string_view text) {
    if (!text.empty()) add(markup, Prose{text});
  }

  /// Data for the page's script, from a JsonWriter.
  void add_data(std::string_view json);

  /// A line to paste, which is left out rather than cut.
  void add_command(std::string_view line);

  /// As many of the items as the page has room for.
  template <typename Item>
  auto first_of(const std::vector<Item>& items) {
    has_left_out_ |= items.size() > limits_.items;
    return items | std::views::take(limits_.items);
  }

  [[nodiscard]] std::string take() && { return std::move(text_); }

 private:
  std::string escaped(std::string_view text);
  std::string escaped(Prose prose);

  PageLimits limits_;
  bool has_left_out_ = false;
  std::string text_;
};

}  // namespace gputally
