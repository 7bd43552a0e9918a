#include "base/temporary_folder.hpp"

#include <cerrno>
#include <string>
#include <system_error>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/leftovers.hpp"
#include "base/system.hpp"

namespace gputally {
namespace {

std::string usual_temporary_parent() {
  const std::string named = environment_variable("TMPDIR").value_or("");
  return named.empty() ? "/tmp" : named;
}

}  // namespace

TemporaryFolder::TemporaryFolder() : TemporaryFolder(usual_temporary_parent(), "gputally-") {}

TemporaryFolder::TemporaryFolder(const std::filesystem::path& parent, std::string_view prefix) {
  std::string pattern = parent / fmt::format("{}XXXXXX", prefix);
  if (!make_leftover_folder(pattern)) {
    throw Error(fmt::format("{}: cannot make a temporary folder: {}", parent.native(),
                            std::generic_category().message(errno)),
                "Make room there, or set TMPDIR to a folder that you may write to.");
  }
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() { remove_leftover_folder(path_); }

}  // namespace gputally
