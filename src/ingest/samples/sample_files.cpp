#include "ingest/samples/sample_files.hpp"

#include <algorithm>

#include "formats/io/chunk.hpp"

namespace gputally {
namespace {

/// Some paths mean another file in each process.
bool is_this_process_own(const std::string& path) {
  return path.starts_with("/dev/fd/") || path.starts_with("/proc/") || path == "/dev/stdin";
}

}  // namespace

bool SampleFiles::offer(const InputFile& file, SampleSource& source, const ReadOptions& options) {
  const SampleFormat* format = find_sample_format(source, options);
  if (format == nullptr) return false;
  File& kept = files_.emplace_back(file, source.path, format);
  if (file.path != "-" && file.bytes > 0) return true;

  kept.copy = std::make_shared<TemporaryFile>();
  std::vector<char> buffer(Chunk::kUsualBytes);
  while (const std::size_t count = source.input.read(buffer))
    kept.copy->append(std::as_bytes(std::span(buffer).first(count)));
  kept.file = {.path = kept.copy->path(), .bytes = kept.copy->size()};
  return true;
}

std::vector<SampleInput> SampleFiles::inputs(const ReadOptions& options) const {
  std::vector<std::vector<File>> groups;
  for (const File& file : files_) {
    const auto is_of_format = [&](const std::vector<File>& group) {
      return group.front().format == file.format;
    };
    const auto group =
        file.format->is_read_in_step ? std::ranges::find_if(groups, is_of_format) : groups.end();
    (group == groups.end() ? groups.emplace_back() : *group).push_back(file);
  }
  std::vector<SampleInput> inputs;
  for (const std::vector<File>& group : groups) {
    SampleInput& input = inputs.emplace_back();
    for (const File& each : group) {
      input.names.push_back(each.name);
      input.bytes += each.file.bytes;
      if (!each.copy && !is_this_process_own(each.file.path))
        input.files.push_back({.path = each.file.path, .bytes = each.file.bytes});
    }
    if (input.files.size() < group.size()) input.files.clear();
    input.open = [group, &options](Progress& progress) {
      std::vector<SampleSource> sources;
      sources.reserve(group.size());
      for (const File& each : group)
        sources.push_back({.input = open_text(each.file, progress), .path = each.name});
      return group.front().format->open(std::move(sources), options);
    };
  }
  return inputs;
}

}  // namespace gputally
