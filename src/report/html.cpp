#include "report/html.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "report/screen.hpp"

namespace gputally {

std::string shortened(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string(text);
  while (max_bytes > 0 && (static_cast<unsigned char>(text[max_bytes]) & 0xc0) == 0x80) --max_bytes;
  return std::string(text.substr(0, max_bytes)) + "…";
}

void Html::add_data(std::string_view json) {
  text_.append(R"(<script type="application/json">)").append(json).append("</script>");
}

void Html::add_command(std::string_view line) {
  if (line.size() > limits_.text_bytes) {
    has_left_out_ = true;
    return;
  }
  // It is bound for a terminal, so it must hold nothing that one would obey.
  add_if_any(R"(<div class="command"><code>{}</code></div>)", printable(line));
}

std::string Html::escaped(std::string_view text) {
  has_left_out_ |= text.size() > limits_.text_bytes;
  std::string result;
  for (const char c : shortened(text, limits_.text_bytes)) {
    if (c == '<' || c == '>' || c == '&' || c == '"' || c == '\'') {
      result += fmt::format("&#{};", static_cast<int>(c));
    } else {
      result += is_blank(c) && c != '\n' ? ' ' : c;
    }
  }
  return result;
}

std::string Html::escaped(Prose prose) {
  const std::string text = escaped(prose.text);
  std::string_view rest = text;
  std::string result;
  for (auto pairs = std::ranges::count(text, '`') / 2; pairs > 0; --pairs) {
    result.append(take_until(rest, '`')).append("<code>");
    result.append(take_until(rest, '`')).append("</code>");
  }
  return result.append(rest);
}

}  // namespace gputally
