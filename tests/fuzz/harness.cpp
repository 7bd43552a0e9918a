#include "harness.hpp"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <typeinfo>

#include <fmt/format.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/json/value.hpp"
#include "report/render.hpp"

namespace gputally::fuzz {
namespace {

constexpr std::size_t kMostFilesInCase = 12;
/// CPU time, so that a busy machine raises no false alarm.
constexpr int kLongestCaseS = 20;

/// Keeps the machine's settings, devices and programs from the readers, and gives them a folder.
class Sandbox {
 public:
  // NOLINTBEGIN(concurrency-mt-unsafe): before any thread starts
  Sandbox() : folder_(std::filesystem::temp_directory_path() / "gputally-fuzz-XXXXXX") {
    expect(mkdtemp(folder_.data()) != nullptr, "no folder can be made under TMPDIR");
    clearenv();
    for (const char* name :
         {"HOME", "PATH", "TMPDIR", "GPUTALLY_STATE_DIR", "GPUTALLY_SYSTEM_ROOT"})
      setenv(name, folder_.c_str(), 1);
    setenv("GPUTALLY_SITE_SETTINGS", "/dev/null", 1);
    setenv("GPUTALLY_SIMULATE", "2", 1);
    static_cast<void>(std::signal(SIGPROF, [](int /*signal*/) { std::abort(); }));
  }
  // NOLINTEND(concurrency-mt-unsafe)
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  [[nodiscard]] const std::string& folder() const { return folder_; }

 private:
  std::string folder_;
};

const Sandbox& sandbox() {
  static const Sandbox one;
  return one;
}

void allow_cpu_time(int seconds) {
  const itimerval timer{.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

}  // namespace

Case::Case(std::string_view bytes) {
  std::string_view words = take_until(bytes, '\n');
  reader = take_until(words, ' ');
  while (!words.empty()) {
    std::string_view value = take_until(words, ' ');
    const std::string_view name = take_until(value, '=');
    options.emplace(name, value);
  }
  for (std::size_t end = 0; files.size() + 1 < kMostFilesInCase &&
                            (end = bytes.find(kNextFile)) != std::string_view::npos;) {
    files.push_back(bytes.substr(0, end));
    bytes.remove_prefix(end + kNextFile.size());
  }
  files.push_back(bytes);
}

std::string Case::option(std::string_view name) const {
  const auto found = options.find(name);
  return found == options.end() ? "" : found->second;
}

std::vector<std::string> Case::saved() const {
  std::vector<std::string> paths;
  paths.reserve(files.size());
  for (const std::string_view file : files)
    paths.push_back(save(fmt::format("input{}", paths.size()), file));
  return paths;
}

const Reader* reader_named(std::string_view name) {
  for (const std::span<const Reader> readers : {cluster_readers(), file_readers(), frame_readers(),
                                                system_readers(), text_readers(), http_readers()}) {
    const auto found = std::ranges::find(readers, name, &Reader::name);
    if (found != readers.end()) return &*found;
  }
  return nullptr;
}

std::string fault_in(const Reader& reader, const Case& input, bool is_valid) {
  sandbox();
  std::string fault;
  allow_cpu_time(kLongestCaseS);
  try {
    reader.read(input);
  } catch (const Error& refusal) {
    if (is_valid) fault = refusal.what();
    if (*refusal.what() == '\0') fault = "a refusal names no cause";
  } catch (const std::exception& error) {
    fault = fmt::format("{}: {}", typeid(error).name(), error.what());
  }
  allow_cpu_time(0);
  return fault;
}

void expect(bool holds, const char* otherwise) {
  if (!holds) throw std::logic_error(otherwise);
}

void expect_json(std::string_view text) {
  static JsonParser parser;
  expect(parser.parse(text).has_value(), "the output is not JSON");
  expect(to_clean_utf8(text) == text, "the output is not UTF-8");
}

void expect_fit_to_show(std::string_view words) {
  expect(!contains(words, "\x1b"), "an escape code reaches the terminal");
  expect(to_clean_utf8(words) == words, "words that are shown are not UTF-8");
}

void render(const Document& document, const Case& input) {
  expect_json(render_json(document));
  const std::string screen = render_warnings(document, {}) + render_text(document, {});
  expect(!contains(screen, "\x1b"), "an input's escape code reaches the terminal");
  if (!input.has("page")) return;
  render_html(document);
  render_csv(document);
}

std::string scratch_path(std::string_view name) {
  const std::filesystem::path path = std::filesystem::path(sandbox().folder()) / name;
  create_directories(path.parent_path());
  return path;
}

std::string save(std::string_view name, std::string_view bytes) {
  std::string path = scratch_path(name);
  expect(static_cast<bool>(std::ofstream(path, std::ios::binary) << bytes << std::flush),
         "a file cannot be written under TMPDIR");
  return path;
}

}  // namespace gputally::fuzz
