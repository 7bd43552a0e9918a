#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gputally {
struct Document;
}

/// Hands any bytes to one of the project's parsers. docs/fuzzing.md describes the form of a case.
namespace gputally::fuzz {

inline constexpr std::string_view kNextFile = "\n-- next file --\n";

struct Case {
  explicit Case(std::string_view bytes);

  [[nodiscard]] bool has(std::string_view option) const { return options.contains(option); }
  /// Empty if it is not given.
  [[nodiscard]] std::string option(std::string_view name) const;
  [[nodiscard]] std::string_view text() const { return files.front(); }
  /// Writes the files, and gives their paths.
  [[nodiscard]] std::vector<std::string> saved() const;

  std::string_view reader;
  std::map<std::string, std::string, std::less<>> options;
  /// At least one.
  std::vector<std::string_view> files;
};

/// It may throw `Error`. Any other exception is a fault.
struct Reader {
  std::string_view family;
  std::string_view name;
  void (*read)(const Case&);
};

std::span<const Reader> cluster_readers();
std::span<const Reader> file_readers();
std::span<const Reader> frame_readers();
std::span<const Reader> system_readers();
std::span<const Reader> text_readers();
std::span<const Reader> http_readers();

/// Null if there is none.
const Reader* reader_named(std::string_view name);

/// The fault that the case shows, or nothing. It aborts after too much CPU time. To refuse a
/// case that `is_valid` is a fault too.
std::string fault_in(const Reader& reader, const Case& input, bool is_valid = false);

/// Throws an exception that counts as a fault.
void expect(bool holds, const char* otherwise);
void expect_json(std::string_view text);
void expect_fit_to_show(std::string_view words);

/// As text and JSON, and with the option `page` also as HTML and CSV.
void render(const Document& document, const Case& input);

/// In a folder of this process's own. The file's folder is made.
std::string scratch_path(std::string_view name);
std::string save(std::string_view name, std::string_view bytes);

}  // namespace gputally::fuzz
