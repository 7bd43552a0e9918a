// Runs the cases in the files and folders that are named, and fails if any shows a fault.
// After `--valid`, which comes first, a refusal fails too: a seed must get through its reader.

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <set>
#include <span>
#include <sstream>

#include "harness.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): LLVM's name
extern "C" const char* __ubsan_default_options() { return "halt_on_error=1:print_stacktrace=1"; }

// NOLINTNEXTLINE(bugprone-exception-escape): an exception should fail the test
int main(int argc, char** argv) {
  namespace fs = std::filesystem;
  using namespace gputally::fuzz;

  const std::span arguments = std::span(argv, argc).subspan(1);
  const bool are_valid = !arguments.empty() && std::string_view(arguments.front()) == "--valid";
  std::set<fs::path> paths;
  for (const char* named : arguments.subspan(are_valid ? 1 : 0)) {
    if (!fs::is_directory(named)) {
      paths.emplace(named);
      continue;
    }
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(named)) {
      if (entry.is_regular_file()) paths.insert(entry.path());
    }
  }

  int faults = 0;
  for (const fs::path& path : paths) {
    // First, since a sanitizer's report would not name it.
    std::printf("%s\n", path.c_str());
    static_cast<void>(std::fflush(stdout));
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    const Case input(bytes.view());
    const Reader* reader = reader_named(input.reader);
    const std::string fault =
        reader == nullptr ? "it names no reader" : fault_in(*reader, input, are_valid);
    if (fault.empty()) continue;
    std::printf("  FAULT: %s\n", fault.c_str());
    ++faults;
  }
  std::printf("%zu cases, %d with faults\n", paths.size(), faults);
  return paths.empty() || faults > 0 ? 1 : 0;
}
