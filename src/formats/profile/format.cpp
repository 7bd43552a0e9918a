#include "formats/profile/format.hpp"

#include <array>

#include "formats/profile/reading_notices.hpp"

namespace gputally::profile {
namespace {

/// The first that recognises an input reads it.
constexpr std::array kProfileFormats{
    &kNsightSystems, &kNvprofDatabase, &kRocprofDatabase, &kRocprofJson,
    &kPytorchTrace,  &kRocprofCsv,     &kNsightCompute,   &kNvprofLog,
};

}  // namespace

const ProfileFormat& format_of(ProfileInput& input) {
  for (const ProfileFormat* format : kProfileFormats) {
    if (format->recognises(input)) return *format;
  }
  if (input.head().empty()) {
    throw WrongKindOfInput("the file is empty",
                           "The profiler may have been killed before it wrote. Record again.");
  }
  throw WrongKindOfInput(
      input.is_sqlite() ? "this database is from no profiler that gputally knows"
                        : "this is no profile that gputally knows",
      "Give the output of Nsight Systems, nvprof, Nsight Compute (as CSV), torch.profiler or "
      "rocprof (as JSON or CSV), plain or in gzip or zstd. `gputally profile record` makes one.");
}

std::vector<Timeline> read_captures(ProfileInput& input) {
  const ProfileFormat& format = format_of(input);
  std::vector<Timeline> timelines;
  if (format.read == nullptr) {
    timelines = format.read_several(input);
  } else {
    timelines.emplace_back().path = input.file().path;
    format.read(input, timelines.back());
  }
  for (Timeline& timeline : timelines) {
    timeline.path = input.file().path;
    if (timeline.format.empty()) timeline.format = format.name;
    if (input.is_cut_short()) note_truncation(timeline);
    finish(timeline);
  }
  return timelines;
}

Error located(const InputError& error, const std::string& path) {
  return error.in_file(path == "-" ? "standard input" : path);
}

}  // namespace gputally::profile
