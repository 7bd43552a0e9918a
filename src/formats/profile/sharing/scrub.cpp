#include "formats/profile/sharing/scrub.hpp"

#include <filesystem>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "formats/io/recode.hpp"
#include "formats/profile/format.hpp"
#include "formats/profile/sharing/scrub_database.hpp"
#include "formats/profile/sharing/scrub_json.hpp"
#include "formats/profile/sharing/scrub_text.hpp"

namespace gputally::profile {
namespace {

Input open_quietly(const std::string& path) {
  return open_bytes(path, [](std::size_t /*bytes*/) {});
}

void copy_whole_file(const std::string& from, const std::string& to) {
  Input input = open_quietly(from);
  PackedOutput output(to);
  std::string piece(ProfileInput::kHeadBytes, '\0');
  while (const std::size_t bytes = input.read(piece)) output.write({piece.data(), bytes});
  output.commit();
}

std::vector<Notice> warn_of_kept(const std::set<std::string>& names) {
  if (names.empty()) return {};
  return {{.id = "name-kept",
           .level = Notice::Level::kWarning,
           .text = "A user's or host's name is also a word in the names of kernels or calls, so it "
                   "was kept wherever it stands outside a path.",
           .remedy = "Search the copy for it before you share it.",
           .example = fmt::to_string(fmt::join(names, ", "))}};
}

std::vector<Notice> copy_database(const std::string& database, ProfileInput& input,
                                  const std::string& copy_path) {
  const std::string scratch = input.scratch_path("scrubbed");
  copy_whole_file(database, scratch);
  const std::set<std::string> kept = scrub_database(scratch);
  copy_whole_file(scratch, copy_path);
  return warn_of_kept(kept);
}

/// The report goes by the names of kernels, calls, PyTorch's operators and GPUs.
void spare_what_is_analysed(const Timeline& timeline, Redactor& redactor) {
  std::vector<bool> is_analysed(timeline.names.size());
  for (const GpuWork& work : timeline.work) is_analysed[work.name] = true;
  for (const ApiCall& call : timeline.calls) is_analysed[call.name] = true;
  for (Symbol name = 0; name < is_analysed.size(); ++name) {
    if (is_analysed[name] || timeline.names[name].starts_with("aten::"))
      redactor.spare_names_in(timeline.names[name]);
  }
  for (const Device& device : timeline.devices) redactor.spare_names_in(device.name);
  for (const PrintedTotal& total : timeline.counters.totals) {
    if (total.kind != PrintedTotal::Kind::kRange) redactor.spare_names_in(total.name);
  }
  for (const KernelCounters& kernel : timeline.counters.kernels)
    redactor.spare_names_in(kernel.name);
}

std::vector<Notice> copy_readable(ProfileInput& input, const std::string& copy_path) {
  const ProfileFormat& format = format_of(input);
  const bool is_json = &format == &kPytorchTrace || &format == &kRocprofJson;
  const std::string& plain = input.plain_path();

  Redactor redactor;
  (is_json ? learn_from_json : learn_from_text)(recoded(open_quietly(plain)), redactor);
  ProfileInput again({.path = plain, .bytes = std::filesystem::file_size(plain)}, input.options());
  const std::vector<Timeline> timelines = read_captures(again);
  for (const Timeline& timeline : timelines) redactor.learn(Secret::kHost, timeline.host);
  for (const Timeline& timeline : timelines) spare_what_is_analysed(timeline, redactor);

  PackedOutput output(copy_path);
  (is_json ? scrub_json : scrub_text)(recoded(open_quietly(plain)), redactor, output);
  output.commit();

  return warn_of_kept(redactor.spared());
}

}  // namespace

std::vector<Notice> scrub_profile(const std::string& path, const std::string& copy_path,
                                  const ProfileOptions& options) {
  const std::vector<InputFile> files = list_files({path});
  if (files.front().is_from_folder)
    throw UsageError(fmt::format("{} is a folder", path), "Scrub its files one by one.");
  try {
    ProfileInput input(files.front(), options);
    if (input.is_sqlite()) {
      format_of(input);  // Refuses a database of any other kind.
      return copy_database(input.plain_path(), input, copy_path);
    }
    if (!input.is_nsys_report() || !options.with_nsys_export)
      return copy_readable(input, copy_path);
    std::vector<Notice> notices;
    options.with_nsys_export(input.plain_path(), [&](const std::string& database) {
      notices = copy_database(database, input, copy_path);
    });
    notices.push_back(
        {.id = "copy-is-sqlite",
         .level = Notice::Level::kWarning,
         .text = "Only nsys can write its own reports, so the copy is an SQLite export."});
    return notices;
  } catch (const InputError& error) {
    throw located(error, path);
  }
}

}  // namespace gputally::profile
