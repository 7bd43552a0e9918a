#include "analysis/scripts/shell.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "analysis/scripts/code.hpp"
#include "base/text.hpp"

namespace gputally::scripts {
namespace {

/// A script can double a value on each line.
constexpr std::size_t kMostExpandedBytes = std::size_t{4} << 20U;
constexpr std::string_view kKeywords =
    " ! { } do done elif else eval exec export declare fi if local readonly then until while ";

std::string_view leading_name(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_in_name)};
}

bool is_assignment(std::string_view word) {
  const std::string_view rest = word.substr(leading_name(word).size());
  return rest.size() < word.size() && (rest.starts_with('=') || rest.starts_with("+="));
}

/// The script itself, or a substitution within it.
struct Level {
  char closer = 0;
  Command command;
  std::optional<std::string> word;
  bool is_quoted = false;
  bool is_in_array = false;
  bool is_redirection = false;
};

class ShellParser {
 public:
  explicit ShellParser(std::string_view text) : text_(text) {}

  Script parse() && {
    while (at_ < text_.size()) step();
    end_command();
    return std::move(script_);
  }

 private:
  Level& level() { return levels_.back(); }
  [[nodiscard]] std::string_view rest() const { return text_.substr(at_); }

  std::string_view take(std::size_t count) {
    const std::string_view taken = rest().substr(0, count);
    at_ += taken.size();
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    return taken;
  }
  bool takes(std::string_view start) {
    return rest().starts_with(start) && !take(start.size()).empty();
  }
  std::string_view take_through(std::string_view end) {
    const std::string_view taken = take(rest().find(end));
    take(end.size());
    return taken;
  }

  void add(std::string_view part) {
    if (level().command.line == 0) level().command.line = line_;
    if (!level().word) level().word.emplace();
    *level().word += part;
  }

  void step() {
    if (takes("\\\n") || takes("\\\r\n")) return;
    const bool is_special = contains("\"$`", rest().substr(0, 1));
    if (takes("\\") || (level().is_quoted && !is_special)) {
      add(take(1));
    } else if (takes("\"")) {
      add("");
      level().is_quoted = !level().is_quoted;
    } else if (takes("$((")) {
      add("$");
      take_through("))");
    } else if (takes("$(")) {
      open(')');
    } else if (level().closer == '`' && takes("`")) {
      close();
    } else if (takes("`")) {
      open('`');
    } else if (takes("$")) {
      expand();
    } else if (takes("'")) {
      add(take_through("'"));
    } else if (level().is_in_array) {
      step_in_array();
    } else {
      step_unquoted();
    }
  }

  void step_in_array() {
    if (takes(")")) {
      level().is_in_array = false;
    } else if (is_blank(text_[at_ - 1]) && takes("#")) {
      take_through("\n");
    } else {
      add(take(1));
    }
  }

  void step_unquoted() {
    if (!level().word && rest().starts_with('#')) {
      take_comment();
    } else if (takes("\n")) {
      end_command();
      skip_here_document();
    } else if (takes("|")) {
      if (!takes("|")) level().command.is_captured = true;
      end_command();
    } else if (takes("<(")) {
      open(')');
    } else if (rest().starts_with('>') || rest().starts_with('<') || rest().starts_with("&>")) {
      redirect();
    } else if (level().word && level().word->ends_with('=') && takes("(")) {
      level().is_in_array = true;
    } else if (level().word && takes("(")) {
      add("(" + std::string(take_through(")")) + ")");
    } else if (level().closer == ')' && takes(")")) {
      close();
    } else if (takes("(") || takes(")") || takes("&") || takes(";")) {
      end_command();
    } else if (const std::string_view next = take(1); is_blank(next.front())) {
      end_word();
    } else {
      add(next);
    }
  }

  void take_comment() {
    const std::size_t start = text_.rfind('\n', at_) + 1;
    const bool is_alone = trim(text_.substr(start, at_ - start)).empty();
    take(rest().find('\n'));
    if (!is_alone) return;
    script_.comments.push_back(
        {.line = line_, .text = text_.substr(start, at_ - start), .follows_command = has_begun_});
  }

  void redirect() {
    if (level().word && parse_digits(*level().word)) level().word.reset();
    end_word();
    const std::string_view sign = take(rest().find_first_not_of("<>&-"));
    if (sign == "<<" || sign == "<<-") {
      take(rest().find_first_not_of(" '\"\\"));
      here_end_ = leading_name(rest());
      take(rest().find_first_of(" \n;|&>"));
      return;
    }
    level().is_redirection = sign != "<";
    if (sign.ends_with('>')) level().command.is_captured = true;
  }

  void skip_here_document() {
    if (here_end_.empty()) return;
    while (at_ < text_.size() && trim(take_through("\n")) != here_end_) {
    }
    here_end_ = {};
  }

  void expand() {
    const bool has_braces = takes("{");
    const std::string_view inside =
        has_braces ? take_through("}") : take(leading_name(rest()).size());
    const std::string_view name = leading_name(inside);
    const std::string_view operation = inside.substr(name.size());
    const bool has_default = operation.starts_with(":-") || operation.starts_with(":=");
    const bool is_list = operation == "[@]";
    const auto found = variables_.find(name);
    if (found != variables_.end() && (operation.empty() || is_list || has_default) &&
        expanded_bytes_ < kMostExpandedBytes) {
      expanded_bytes_ += found->second.size();
      add_value(found->second, is_list || !level().is_quoted);
    } else if (has_default) {
      add_value(operation.substr(2), !level().is_quoted);
    } else {
      add("$" + std::string(name));
    }
  }

  void add_value(std::string_view value, bool may_split) {
    const bool splits = may_split && !(level().word && is_assignment(*level().word));
    for (const char& c : value) {
      if (splits && is_blank(c)) {
        end_word();
      } else {
        add({&c, 1});
      }
    }
  }

  void open(char closer) {
    add("$");
    levels_.push_back({.closer = closer});
  }

  void close() {
    end_command();
    levels_.pop_back();
  }

  void end_word() {
    auto word = std::exchange(level().word, std::nullopt);
    if (!word || std::exchange(level().is_redirection, false)) return;
    has_begun_ = true;
    std::vector<std::string>& words = level().command.words;
    if (words.empty() && is_assignment(*word)) {
      const std::string_view name = leading_name(*word);
      std::string& value = variables_[std::string(name)];
      if ((*word)[name.size()] == '=') value.clear();
      value += (value.empty() ? "" : " ") + word->substr(word->find('=') + 1);
    } else if (!words.empty() || !contains(kKeywords, " " + *word + " ")) {
      words.push_back(std::move(*word));
    }
  }

  void end_command() {
    end_word();
    Command command = std::exchange(level().command, {});
    level().is_redirection = false;
    if (command.words.empty()) return;
    if (command.words[0] == "for" && command.words.size() > 1) variables_.erase(command.words[1]);
    command.is_captured = command.is_captured || levels_.size() > 1;
    script_.commands.push_back(std::move(command));
  }

  std::string_view text_;
  std::size_t at_ = 0;
  int line_ = 1;
  std::vector<Level> levels_{1};
  std::map<std::string, std::string, std::less<>> variables_;
  std::size_t expanded_bytes_ = 0;
  std::string_view here_end_;
  bool has_begun_ = false;
  Script script_;
};

}  // namespace

Script parse_shell(std::string_view text) { return ShellParser(text).parse(); }

}  // namespace gputally::scripts
