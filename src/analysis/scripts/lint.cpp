#include "analysis/scripts/lint.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/format.h>

#include "analysis/scripts/rules.hpp"
#include "base/text.hpp"
#include "base/word_lists.hpp"

namespace gputally::scripts {
namespace {

std::string_view suffix_of(std::string_view path) {
  const std::string_view name = base_name(path);
  return name.substr(std::min(name.rfind('.'), name.size()));
}

bool has_suffix(std::string_view path, WordList suffixes) {
  return is_one_of(suffix_of(path), suffixes);
}

std::optional<Code::Language> language_of(const Source& source) {
  const std::string_view first_line =
      std::string_view(source.text).substr(0, source.text.find('\n'));
  if (has_suffix(source.path, {".py"}) ||
      (first_line.starts_with("#!") && contains(first_line, "python")))
    return Code::Language::kPython;
  if (has_suffix(source.path, {".cu", ".cuh", ".hip", ".c", ".cc", ".cpp", ".h", ".hpp"}))
    return Code::Language::kCuda;
  return std::nullopt;
}

/// The source that a word of a command stands for, or nothing. That of `./solve.out` is `solve.cu`.
std::string source_named_by(std::string_view word) {
  if (word.starts_with('-')) return "";
  if (has_suffix(word, {".py", ".cu", ".hip", ".sh", ".sbatch", ".slurm"}))
    return std::string(word);
  if (!word.starts_with("./") || !has_suffix(word, {"", ".out", ".x", ".exe"})) return "";
  return fmt::format("{}.cu", word.substr(0, word.size() - suffix_of(word).size()));
}

class Linter {
 public:
  Linter(std::vector<const Source*> sources, const Follow& follow)
      : sources_(std::move(sources)), follow_(follow) {}

  Verdict run() && {
    // The list grows as scripts are followed.
    for (std::size_t done = 0; done < sources_.size();) check(*sources_[done++]);
    auto& mistakes = verdict_.mistakes;
    const auto key = [](const Mistake& each) {
      return std::tie(each.file, each.line, each.id, each.remedy);
    };
    std::ranges::stable_sort(mistakes, {}, key);
    mistakes.erase(std::ranges::unique(mistakes, {}, key).begin(), mistakes.end());
    return std::move(verdict_);
  }

 private:
  const Code& code_of(const Source& source, Code::Language language) {
    return codes_.try_emplace(&source, source.text, language).first->second;
  }

  void check(const Source& source) {
    const Marker marker(source, verdict_.mistakes);
    if (const auto language = language_of(source)) {
      (language == Code::Language::kPython ? check_python : check_cuda)(code_of(source, *language),
                                                                        marker);
      return;
    }
    const Script script = parse_shell(source.text);
    check_directives(script, marker);
    check_modules(script, source.text, marker);
    check_profilers(script, marker);
    std::string folder;
    for (const Command& command : script.commands) {
      if (command.words[0] == "cd" && command.words.size() > 1) folder = command.words[1] + '/';
      if (command.words[0] != "echo") follow_command(source, folder, command);
    }
  }

  void follow_command(const Source& script, const std::string& folder, const Command& command) {
    for (auto word = command.words.begin(); word != command.words.end(); ++word) {
      const std::string name = source_named_by(*word);
      if (name.empty()) continue;
      const Source* source = folder.empty() ? nullptr : follow_(script, folder + name);
      if (source == nullptr) source = follow_(script, name);
      if (source != nullptr && std::ranges::count(sources_, source) == 0)
        sources_.push_back(source);
      if (!name.ends_with(".py")) continue;
      if (source == nullptr) {
        verdict_.unfollowed.push_back(name);
        return;
      }
      check_invocation(
          code_of(*source, Code::Language::kPython),
          {.place = fmt::format("{}:{}", excerpt(base_name(script.path)), command.line),
           .arguments = {word + 1, command.words.end()},
           .needs_ranges = traces_only_own_ranges(command)},
          Marker(*source, verdict_.mistakes));
      return;
    }
  }

  std::vector<const Source*> sources_;
  const Follow& follow_;
  std::map<const Source*, Code> codes_;
  Verdict verdict_;
};

}  // namespace

Verdict lint(const std::vector<const Source*>& sources, const Follow& follow) {
  return Linter(sources, follow).run();
}

}  // namespace gputally::scripts
