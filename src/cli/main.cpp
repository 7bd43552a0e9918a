#include <cstdio>
#include <exception>
#include <filesystem>
#include <new>
#include <string>
#include <system_error>

#include <fmt/format.h>

#include "app/common/output.hpp"
#include "base/error.hpp"
#include "base/file_faults.hpp"
#include "base/program_start.hpp"
#include "base/text.hpp"
#include "cli/arguments.hpp"
#include "launch/job_process.hpp"

namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;
constexpr int kThresholdFailed = 3;

/// A file's name can hold control characters, which must not reach the terminal.
int fail(int status, std::string_view cause, std::string_view remedy) {
  const std::string message = fmt::format("gputally: {}\n{}", cause, remedy);
  for (const std::string_view line : gputally::split(message, '\n')) {
    static_cast<void>(std::fputs((gputally::excerpt(line, 2000) + "\n").c_str(), stderr));
  }
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  // A command with a job leaves the small statuses to it, and throws nothing once it has started.
  const std::span<const char* const> line(argv, argc);
  const bool has_job = gputally::has_job(line);
  const int failed = has_job ? gputally::launch::kCannotLaunch : kFailed;
  if (!has_job) gputally::prepare_program();
  try {
    gputally::parse_arguments(argc, argv)();
    return 0;
  } catch (const gputally::FailedThresholds&) {
    return kThresholdFailed;
  } catch (const gputally::UsageError& error) {
    return fail(has_job ? failed : kBadUsage, error.what(), error.remedy());
  } catch (const gputally::Error& error) {
    return fail(failed, error.what(), error.remedy());
  } catch (const std::bad_alloc&) {
    return fail(failed, "out of memory", "Report on a shorter period, or use a machine with more.");
  } catch (const std::filesystem::filesystem_error& error) {
    const gputally::FileFault fault = gputally::reading_fault(error.path1(), error.code().value());
    return fail(failed, fmt::format("{}: {}", error.path1().string(), fault.cause), fault.remedy);
  } catch (const std::system_error& error) {
    return fail(failed, error.what(), "Check the limits that `ulimit -a` shows, and the disk.");
  } catch (const std::exception& error) {
    return fail(failed, error.what(), "This is a fault in gputally. Please report it.");
  }
}
