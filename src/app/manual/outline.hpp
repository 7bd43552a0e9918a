#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's own
class App;
}

/// Shell completions and man pages, made from the same definitions as `--help`.
namespace gputally::manual {

/// What a shell can offer for a value.
enum class Takes : std::uint8_t { kNothing, kWord, kFile, kFolder, kChoice };

/// A flag, or an operand.
struct Argument {
  /// Such as `-S` and `--since`. An operand has none.
  std::vector<std::string> names;
  /// Stands for the value, as `FILE` and `dmy|mdy` do.
  std::string placeholder;
  Takes takes = Takes::kNothing;
  std::vector<std::string> choices;
  /// Whether commas join several values.
  bool is_list = false;
  bool repeats = false;
  bool is_required = false;
  std::string help;
  std::string group;
  std::string default_value;
  /// The main names of other arguments, sorted.
  std::vector<std::string> needs;
  std::vector<std::string> excludes;
};

struct Subcommand {
  std::string name;
  std::string description;
};

struct Command {
  /// All its words: `gputally tune power`.
  std::string path;
  std::string description;
  /// Lines. Empty unless the command words its own.
  std::string usage;
  std::string footer;
  std::vector<Argument> flags;
  std::vector<Argument> operands;
  std::vector<Subcommand> subcommands;

  /// Whether another program's command line follows `--`.
  [[nodiscard]] bool wraps_job() const { return usage.find("-- COMMAND") != std::string::npos; }
  /// `path`, with `joint` between its words.
  [[nodiscard]] std::string joined_by(char joint) const;
};

/// The program comes first, and every command after its parent.
using Outline = std::vector<Command>;

/// A value is completed by its type name: `FILE`, `PATH`, `DIR`, or choices as `a|b`.
Outline outline_of(const CLI::App& program);

/// A sorted line for each command, flag and choice, so that two versions can be compared.
std::string public_list(const Outline& outline);

}  // namespace gputally::manual
