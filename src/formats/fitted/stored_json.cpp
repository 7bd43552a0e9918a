#include "formats/fitted/stored_json.hpp"

#include <cmath>
#include <filesystem>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "formats/io/files.hpp"

namespace gputally::predict {
namespace {

constexpr std::size_t kMostStoredBytes = 64 * limits::kMiB;

}  // namespace

double StoredValue::number(double least, double most) const {
  const Maybe<> number = value_.number();
  if (number >= least && number <= most) return *number;
  refuse();
}

Maybe<> StoredValue::number_or_null(double least, double most) const {
  return value_ ? number(least, most) : Maybe<>();
}

std::int64_t StoredValue::whole(std::int64_t least, std::int64_t most) const {
  const double value = number(static_cast<double>(least), static_cast<double>(most));
  if (value != std::floor(value)) refuse();
  return static_cast<std::int64_t>(value);
}

std::vector<StoredValue> StoredValue::list() const {
  if (!value_ || value_.is_object()) refuse();
  std::vector<StoredValue> items;
  for (const JsonValue& item : value_.elements()) items.emplace_back(item, key_);
  return items;
}

void StoredValue::refuse() const {
  throw InputError(fmt::format("`{}` is missing or holds an impossible value", key_), "");
}

std::string opening_of(const StoredFormat& format) {
  return fmt::format("{{\n\"format\": \"{}\",\n\"version\": {},\n", format.name, format.version);
}

void parse_stored(std::string_view text, const std::string& name, const StoredFormat& format,
                  const std::function<void(const StoredValue&)>& read) {
  JsonParser parser;
  const std::optional<JsonValue> whole = parser.parse(text);
  if (!whole || (*whole)["format"].text() != format.name) {
    throw Error(fmt::format("{}: it is not a whole {} file", name, format.name),
                std::string(format.remedy));
  }
  try {
    const StoredValue top(*whole, "");
    if (const auto version = top["version"].whole(1, 1'000'000); version > format.version) {
      throw Error(fmt::format("{}: it is of version {}, and this gputally knows only {}", name,
                              version, format.version),
                  "Use the newer gputally that wrote it.");
    }
    read(top);
  } catch (const InputError& error) {
    throw Error(fmt::format("{}: {}", name, error.what()), std::string(format.remedy));
  }
}

std::string read_stored(const std::string& path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored))
    throw Error(fmt::format("{} is a folder", path), "Name a file.");
  try {
    Progress progress(0);
    Input input = open_text({.path = path}, progress);
    std::string text;
    std::string piece(limits::kMiB, '\0');
    while (const std::size_t size = input.read(piece)) {
      text.append(piece, 0, size);
      if (text.size() > kMostStoredBytes)
        throw InputError("it is larger than 64 MiB", "Check that it is the right file.");
    }
    return text;
  } catch (const InputError& error) {
    throw error.in_file(path);
  }
}

std::string json_number(Maybe<> number) {
  return number && std::isfinite(*number) ? fmt::to_string(*number) : "null";
}

}  // namespace gputally::predict
