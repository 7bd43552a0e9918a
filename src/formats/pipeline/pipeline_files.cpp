#include "formats/pipeline/pipeline_files.hpp"

#include <fmt/format.h>

#include "base/limits.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "formats/io/files.hpp"

namespace gputally {
namespace {

template <typename Result>
Result parse_pipeline_file(const std::string& path, std::size_t most_mib,
                           Result (*parse)(std::string_view)) {
  try {
    Progress progress(0);
    Input input = open_text({.path = path}, progress);
    for (std::size_t bytes = limits::kMiB; bytes <= most_mib * limits::kMiB; bytes *= 2) {
      if (const std::string_view text = input.peek(bytes); text.size() < bytes) return parse(text);
    }
    throw InputError(fmt::format("it is over {} MiB", most_mib),
                     "Check that it is the right file.");
  } catch (const InputError& error) {
    throw error.in_file(excerpt(path, 200));
  }
}

}  // namespace

PipelineProfile read_pipeline_profile(const std::string& path) {
  return parse_pipeline_file(path, 64, parse_pipeline_profile);
}

void write_pipeline_profile(const std::string& path, const PipelineProfile& profile) {
  write_file(path, pipeline_profile_csv(profile));
}

PipelinePlan read_pipeline_plan(const std::string& path) {
  return parse_pipeline_file(path, 128, parse_pipeline_plan);
}

void write_pipeline_plan(const std::string& path, const PipelinePlan& plan) {
  write_file(path, pipeline_plan_json(plan));
}

}  // namespace gputally
