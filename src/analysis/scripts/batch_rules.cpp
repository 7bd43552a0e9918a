#include <algorithm>

#include <fmt/format.h>

#include "analysis/scripts/rules.hpp"
#include "base/spelling.hpp"
#include "base/text.hpp"
#include "base/word_lists.hpp"

namespace gputally::scripts {
namespace {

constexpr std::string_view kDirective = "#SBATCH";

/// `##SBATCH` and `# SBATCH` are how people switch a line off.
bool is_misspelt_directive(std::string_view word) {
  return word != kDirective && !word.starts_with("##") &&
         edit_distance(upper(word), kDirective) <= 2;
}

/// As `#sbatch -N 2 job.sh`, which is a command that is switched off.
bool submits_script(std::string_view line) {
  return line.starts_with("#sbatch ") &&
         (line.ends_with(".sh") || line.ends_with(".sbatch") || line.ends_with(".slurm"));
}

/// Whether the next command takes no names from a list: it only tests it, or keeps a log.
bool takes_no_names(const Command& next) {
  const auto& words = next.words;
  return words[0] == "tee" || words[0] == "wc" ||
         (words[0] == "grep" && words.size() > 1 && words[1].starts_with('-') &&
          contains(words[1], "q"));
}

bool is_module_command(const Command& command, WordList verbs) {
  if (command.words[0] != "module" && command.words[0] != "ml") return false;
  const auto verb = std::ranges::find_if(command.words.begin() + 1, command.words.end(),
                                         [](const auto& word) { return !word.starts_with('-'); });
  return verb != command.words.end() && is_one_of(*verb, verbs);
}

/// By a filter, or by an expansion such as `${name%(*}`.
bool strips_default_mark(const Script& script, std::string_view text) {
  const auto strips = [](const Command& command) {
    const auto names_it = [](const auto& word) {
      return contains(word, "(") || contains(word, "default");
    };
    return is_one_of(base_name(command.words[0]), {"sed", "cut", "tr", "awk", "perl", "grep"}) &&
           (std::ranges::any_of(command.words, names_it) ||
            (command.words[0] == "grep" && command.words.size() > 1 &&
             command.words[1].starts_with('-') && contains(command.words[1], "o")));
  };
  return std::ranges::any_of(script.commands, strips) ||
         contains_any(text, {"%(", "%\\(", "%\"(", "%'(", "/(default", "/\\(default"});
}

}  // namespace

void check_directives(const Script& script, const Marker& marker) {
  constexpr const char* kId = "ignored-directive";
  for (const Comment& comment : script.comments) {
    const std::string_view line = trim(comment.text);
    const std::string_view word = line.substr(0, line.find_first_of(" \t"));
    if (!trim(line.substr(word.size())).starts_with('-') || submits_script(line)) continue;
    if (is_misspelt_directive(word)) {
      marker.mark(kId, comment.line,
                  fmt::format("Slurm takes {} for a comment, and says nothing.", excerpt(word)),
                  "Write #SBATCH.");
    } else if (word == kDirective && comment.follows_command) {
      marker.mark(kId, comment.line, "Slurm reads no #SBATCH line after the first command.",
                  "Move it to the top.");
    } else if (word == kDirective && !comment.text.starts_with('#')) {
      marker.mark(kId, comment.line, "Slurm does not read an indented #SBATCH line.",
                  "Begin the line with it.");
    }
  }
}

void check_modules(const Script& script, std::string_view text, const Marker& marker) {
  constexpr const char* kId = "module-default-suffix";
  const bool strips = strips_default_mark(script, text);
  // A list that is only searched or shown gives no names.
  bool keeps_names = false;
  for (const Command& command : script.commands) {
    const bool is_load = is_module_command(command, {"load", "add", "try-load"});
    for (const std::string& word : command.words) {
      keeps_names =
          keeps_names || (is_load && contains(word, "$")) || word == "awk" || word == "tee";
      if (!is_load || !word.ends_with("(default)")) continue;
      marker.mark(kId, command.line,
                  "`(default)` is a mark in the list of modules, and no part of a name.",
                  "Leave it out.");
    }
  }
  for (std::size_t at = 0; at + 1 < script.commands.size(); ++at) {
    const Command& command = script.commands[at];
    if (strips || !keeps_names || !command.is_captured || takes_no_names(script.commands[at + 1]) ||
        !is_module_command(command, {"av", "ava", "avai", "avail", "available"}))
      continue;
    marker.mark(kId, command.line,
                "This list marks a module as in cuda/11.7.0(default). Taken for a name, that fails "
                "to load, and the module seems to have no profiler.",
                "Use `module -t avail 2>&1 | sed 's/(.*//'`, or let `gputally doctor` look.");
  }
}

}  // namespace gputally::scripts
