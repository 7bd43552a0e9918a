#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

/// Slurm, through its commands: libslurm changes with every release.
namespace gputally::launch::slurm {

/// A command is absent, was refused, or gave no answer.
class CommandError : public Error {
 public:
  using Error::Error;
};

/// Whether there is such a program on the PATH.
bool is_installed(std::string_view program);

/// Runs it without a shell or the caller's output formats, and passes on its standard output in
/// pieces. It reads times as UTC and prints them as Unix seconds. Throws `CommandError`.
void stream(const std::vector<std::string>& words,
            const std::function<void(std::string_view)>& take);

/// The same, for an answer that fits in memory.
std::string ask(const std::vector<std::string>& words);

/// A record's cells by the names of their fields.
using Record = std::map<std::string, std::string>;

/// One for each line that has a cell for each field.
std::vector<Record> records_in(std::string_view text, char delimiter,
                               const std::vector<std::string>& fields);

/// `sacctmgr show WORDS format=FIELDS`. It escapes nothing, so ask for no free text.
std::vector<Record> show(std::vector<std::string> words, const std::vector<std::string>& fields);

/// The value in a line `NAME = VALUE` of a `show config`; empty if there is none.
std::string setting_in(std::string_view configuration, std::string_view name);

/// As `stream` needs a time to be written.
std::string time_argument(double unix_s);

}  // namespace gputally::launch::slurm
