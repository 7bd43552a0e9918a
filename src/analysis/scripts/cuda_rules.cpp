#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "analysis/scripts/rules.hpp"
#include "base/text.hpp"
#include "base/word_lists.hpp"

namespace gputally::scripts {
namespace {

/// Without blanks, or the parentheses and casts around the whole of it.
std::string unwrapped(std::string_view expression) {
  std::string text(expression);
  std::erase_if(text, is_blank);
  for (std::size_t open = text.find('('); open != std::string::npos && text.ends_with(')');
       open = text.find('(')) {
    int depth = 0;
    const auto closing =
        std::find_if(text.begin() + static_cast<std::ptrdiff_t>(open), text.end(), [&](char c) {
          depth += static_cast<int>(c == '(') - static_cast<int>(c == ')');
          return depth == 0;
        });
    if (closing != text.end() - 1 || text.find_first_of("+-*/") < open) break;
    text = text.substr(open + 1, text.size() - open - 2);
  }
  return text;
}

/// The last of `signs` that is outside all brackets.
std::size_t last_outer(std::string_view text, std::string_view signs) {
  int depth = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    depth += static_cast<int>(text[at] == ')') - static_cast<int>(text[at] == '(');
    if (depth == 0 && contains(signs, text.substr(at, 1))) return at;
  }
  return std::string_view::npos;
}

/// As `n + block - 1 / block`: a sum whose last term alone is divided, and comes to 0 or 1.
bool rounds_up_wrongly(std::string_view size) {
  const std::size_t slash = last_outer(size, "/");
  if (slash == std::string_view::npos ||
      last_outer(size.substr(0, slash), "/") != std::string_view::npos)
    return false;
  const std::size_t sign = last_outer(size.substr(0, slash), "+-");
  if (sign == std::string_view::npos) return false;
  const std::string above = unwrapped(size.substr(sign + 1, slash - sign - 1));
  const std::string below = unwrapped(size.substr(slash + 1));
  const auto number = parse_digits(above);
  return above == below || above == below + "-1" ||
         (number && *number <= parse_digits(below).value_or(1024));
}

/// For a grid that is launched elsewhere. `block_start` and `grid_stride` count no blocks.
bool names_grid(std::string_view name) {
  const std::string word = folded(name);
  return contains_any(word, {"grid", "blocks", "blockcount", "blocknum", "numblock", "nblock"}) &&
         !contains_any(word, {"stride", "offset", "start", "bytes", "idx", "index"});
}

/// The names that stand first between `<<<` and `>>>`.
std::set<std::string_view> launched_grids(const Code& code) {
  std::set<std::string_view> names;
  for (std::size_t at = code.bare().find("<<<"); at != std::string_view::npos;
       at = code.bare().find("<<<", at + 3)) {
    if (const auto sizes = code.list_at(at + 3); !sizes.empty()) names.insert(sizes.front());
  }
  return names;
}

}  // namespace

void check_cuda(const Code& code, const Marker& marker) {
  const auto check = [&](std::size_t at) {
    for (const std::string_view item : code.list_at(at)) {
      const std::string size = unwrapped(item);
      const auto parts = split(size, ',');
      if (std::ranges::none_of(parts, rounds_up_wrongly)) continue;
      marker.mark("grid-size-parentheses", code.line_at(at),
                  fmt::format("In `{}` only the last term is divided, so there is a block for each "
                              "element and the counters include the idle ones.",
                              excerpt(item)),
                  "Write (n + block - 1) / block.");
    }
  };
  const std::set<std::string_view> grids = launched_grids(code);
  const std::string_view bare = code.bare();
  for (std::size_t at = 0; at < bare.size(); ++at) {
    if (bare.substr(at).starts_with("<<<")) check(at + 3);
    const std::string_view rest = bare.substr(at);
    const std::string_view name(rest.begin(), std::ranges::find_if_not(rest, is_in_name));
    if (name.empty()) continue;
    at += name.size() - 1;
    if (!grids.contains(name) && !names_grid(name)) continue;
    std::size_t next = bare.find_first_not_of(' ', at + 1);
    if (next != std::string_view::npos && bare[next] == '.')
      next = bare.find_first_not_of(' ', next + 2);
    if (next != std::string_view::npos && contains("=({", bare.substr(next, 1))) check(next + 1);
  }
}

}  // namespace gputally::scripts
