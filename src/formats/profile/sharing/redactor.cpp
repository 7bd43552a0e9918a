#include "formats/profile/sharing/redactor.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "base/word_lists.hpp"

namespace gputally::profile {
namespace {

/// Each is looked for in every text.
constexpr std::size_t kMostLearntNames = 256;
constexpr std::string_view kPathSeparators = "/\\";

bool is_in_path(char c) { return !is_blank(c) && !contains("\"'`,;:()[]{}<>|=", {&c, 1}); }

/// The size of the absolute path at `at`; 0 if none begins there. `GB/s` and `a / b` are none.
std::size_t path_size_at(std::string_view text, std::size_t at) {
  const std::string_view rest = text.substr(at);
  // A path may also follow a flag's letter, as in `-I/usr/include`.
  const bool follows_flag = at >= 2 && text[at - 2] == '-' && (at == 2 || text[at - 3] == ' ');
  if (at > 0 && is_in_path(text[at - 1]) && !follows_flag &&
      !contains("@+*", text.substr(at - 1, 1)))
    return 0;
  std::size_t root = 0;
  if (rest.size() > 2 && is_letter(rest[0]) && rest.substr(1, 2) == ":\\") {
    root = 3;
  } else if (rest.starts_with('/') || rest.starts_with('~') || rest.starts_with("\\\\")) {
    root = 1;
  } else {
    return 0;
  }
  const std::string_view path(rest.begin(),
                              std::find_if_not(rest.begin() + root, rest.end(), is_in_path));
  return path.find_first_of(kPathSeparators, 1) == std::string_view::npos ? 0 : path.size();
}

/// Shows each stretch of `text` to one of the two.
void split_at_paths(std::string_view text, const auto& on_path, const auto& on_other) {
  std::size_t shown = 0;
  const bool may_have_paths = text.find_first_of(kPathSeparators) != std::string_view::npos;
  for (std::size_t at = 0; may_have_paths && at < text.size(); ++at) {
    const std::size_t size = path_size_at(text, at);
    if (size == 0) continue;
    on_other(text.substr(shown, at - shown));
    on_path(text.substr(at, size));
    shown = at + size;
    at = shown - 1;
  }
  on_other(text.substr(shown));
}

/// What tells which code a path means, and not whose it is.
std::string_view harmless_end_of(std::string_view path) {
  constexpr std::string_view kPackages = "-packages";
  const std::size_t packages = path.rfind(kPackages);
  if (packages != std::string_view::npos && packages + kPackages.size() + 1 < path.size() &&
      contains(kPathSeparators, path.substr(packages + kPackages.size(), 1))) {
    return path.substr(packages + kPackages.size() + 1);
  }
  return path.substr(path.find_last_of(kPathSeparators) + 1);
}

/// Where `name` next stands as a word of its own; `_` parts words, as in `run_alice`.
std::size_t find_word(std::string_view text, std::string_view name, std::size_t at = 0) {
  for (; (at = text.find(name, at)) != std::string_view::npos; ++at) {
    const std::size_t end = at + name.size();
    if ((at == 0 || !is_alphanumeric(text[at - 1])) &&
        (end == text.size() || !is_alphanumeric(text[end])))
      break;
  }
  return at;
}

void replace_word(std::string& text, std::string_view name, std::string_view stand_in) {
  std::string replaced;
  std::size_t copied = 0;
  for (std::size_t at = 0; (at = find_word(text, name, copied)) != std::string::npos;) {
    replaced.append(text, copied, at - copied).append(stand_in);
    copied = at + name.size();
  }
  if (copied > 0) text = replaced.append(text, copied);
}

}  // namespace

void Redactor::learn(Secret secret, std::string_view name) {
  name = trim(name);
  const auto add = [&](std::string_view word) {
    if (word.size() < 2 || !std::ranges::any_of(word, is_letter) ||
        names_.size() >= kMostLearntNames)
      return;
    if (!is_one_of(word, {"user", "host", "root", "localhost", "null"}))
      names_.emplace(word, secret);
  };
  add(name);
  if (secret != Secret::kHost) return;
  add(name.substr(0, name.find('.')));
  const bool is_address =
      std::ranges::count(name, '.') == 3 && !std::ranges::any_of(name, is_letter);
  if (is_address && name != "127.0.0.1") names_.emplace(name, secret);
}

void Redactor::learn_setting(std::string_view key, std::string_view value) {
  if (key.size() > 20) return;
  const std::string name = folded(key);
  if (is_one_of(name, {"user", "username", "logname", "sudouser", "slurmjobuser", "owner"}))
    learn(Secret::kUser, value);
  if (is_one_of(name, {"host", "hostname", "nodename", "slurmdnodename", "slurmsubmithost",
                       "masteraddr"}))
    learn(Secret::kHost, value);
}

void Redactor::learn_from_paths(std::string_view text) {
  const auto learn_owner = [&](std::string_view path) {
    bool follows_homes = false;
    while (!path.empty()) {
      const std::size_t size = std::min(path.find_first_of(kPathSeparators), path.size());
      const std::string_view folder = path.substr(0, size);
      const bool is_homes = is_one_of(folder, {"home", "homes", "user", "users", "Users"});
      if (follows_homes && !is_homes && !contains(folder, ".py")) learn(Secret::kUser, folder);
      follows_homes = is_homes;
      path.remove_prefix(std::min(size + 1, path.size()));
    }
  };
  split_at_paths(text, learn_owner, [](std::string_view /*other*/) {});
}

void Redactor::spare_names_in(std::string_view text) {
  const auto spare = [&](std::string_view other) {
    std::erase_if(names_, [&](const auto& entry) {
      const bool occurs = find_word(other, entry.first) != std::string_view::npos;
      if (occurs) spared_.insert(entry.first);
      return occurs;
    });
  };
  split_at_paths(text, [](std::string_view /*path*/) {}, spare);
}

std::string Redactor::redact(std::string_view text) const {
  std::string redacted;
  const auto add_path = [&](std::string_view path) {
    const std::string_view end = harmless_end_of(path);
    redacted += spared_.contains(std::string(end)) ? "user" : end;
  };
  split_at_paths(text, add_path, [&](std::string_view other) { redacted += other; });
  // Backwards, so that `node1.example.org` goes before `node1`.
  for (const auto& [name, secret] : std::views::reverse(names_))
    replace_word(redacted, name, secret == Secret::kUser ? "user" : "host");
  return redacted;
}

}  // namespace gputally::profile
