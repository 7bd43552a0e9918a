#pragma once

#include <cerrno>
#include <cstddef>
#include <fstream>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/file_faults.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "settings/toml_library.hpp"

/// Parsing a TOML file within limits. toml++ is slow to compile, so no header includes this one.
namespace gputally::settings_toml {

/// toml++ limits how deep values nest, but overflows the stack on a key of very many parts.
inline void check_dotted_keys(std::string_view text, const std::string& path) {
  constexpr int kMostKeyParts = 64;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = take_until(text, '\n');
    int parts = 1;
    char quote = 0;
    for (std::size_t at = 0; at < line.size() && (quote != 0 || line[at] != '#'); ++at) {
      const char c = line[at];
      if (quote != 0) {
        if (c == '\\' && quote == '"') ++at;
        if (c == quote) quote = 0;
      } else if (c == '"' || c == '\'') {
        quote = c;
      } else if (c == '=' || c == ',') {
        parts = 1;
      } else if (c == '.' && !line.substr(at).starts_with("..") && ++parts > kMostKeyParts) {
        throw Error(fmt::format("{}:{}: a key has more than {} parts", path, number, kMostKeyParts),
                    "Check that this is the file that you meant.");
      }
    }
  }
}

/// `hint` is the remedy for a file that is not TOML.
inline toml::table parse_file(const std::string& path, const std::string& hint) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (char c = 0; text.size() <= limits::kSettingsBytes && file.get(c);) text += c;
  if (text.size() > limits::kSettingsBytes) {
    throw Error(fmt::format("{}: cannot read the settings", path),
                fmt::format("Check that it is a file of at most {} MiB.",
                            limits::kSettingsBytes / limits::kMiB));
  }
  if (!file.eof()) {
    const FileFault fault = reading_fault(path, errno);
    throw Error(fmt::format("{}: cannot read the settings: {}", path, fault.cause), fault.remedy);
  }
  check_dotted_keys(text, path);
  try {
    return toml::parse(to_clean_utf8(text), path);
  } catch (const toml::parse_error& error) {
    throw Error(fmt::format("{}:{}: {}", path, error.source().begin.line, error.description()),
                hint);
  }
}

}  // namespace gputally::settings_toml
