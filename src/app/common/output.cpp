#include "app/common/output.hpp"

#include <cstdint>
#include <cstdio>
#include <filesystem>

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/output_file.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "report/render.hpp"

namespace gputally {
namespace {

void tell(const std::string& text) { static_cast<void>(std::fputs(text.c_str(), stderr)); }

/// An earlier run's files would pass for this one's, but they are the user's, and so they stay.
void warn_of_others(const std::string& folder, std::string_view extension, std::size_t written) {
  std::int64_t others = -static_cast<std::int64_t>(written);
  std::error_code error;
  for (std::filesystem::directory_iterator item(folder, error); !error && item != decltype(item){};
       item.increment(error)) {
    if (item->path().extension().native() == extension) ++others;
  }
  if (others <= 0) return;
  Document warning;
  warning.notices.push_back(
      {.id = "folder-holds-others",
       .level = Notice::Level::kWarning,
       .text = fmt::format("{} also holds {} that this run did not write.", excerpt(folder),
                           counted(others, fmt::format("{} file", extension))),
       .remedy = "Use a new folder, so that old figures do not pass for new ones."});
  tell(render_warnings(warning, terminal_at(STDERR_FILENO)));
}

}  // namespace

Terminal terminal_at(int descriptor) {
  Terminal terminal;
  if (isatty(descriptor) == 0) return terminal;
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) terminal.columns = size.ws_col;
  terminal.colour = environment_variable("NO_COLOR").value_or("").empty() &&
                    environment_variable("TERM") != "dumb";
  return terminal;
}

void check_outputs(const OutputRequest& request, const std::vector<std::string>& inputs) {
  if (request.json && request.html_path == "-") {
    throw UsageError("--json and `--html -` both write to standard output", "Give --html a file.");
  }
  for (const std::string& input : inputs) {
    for (const std::string& output :
         {request.html_path, request.tables_folder, request.digest_folder}) {
      std::error_code ignored;
      if (!std::filesystem::equivalent(input, output, ignored)) continue;
      throw UsageError(fmt::format("{} is both an input and an output", input),
                       "Write to another place.");
    }
  }
}

std::string write_outputs(const Document& document, const OutputRequest& request) {
  std::string written;
  if (!request.html_path.empty()) {
    write_file(request.html_path, render_html(document));
    written += fmt::format("Wrote {}\n", request.html_path);
  }
  if (!request.tables_folder.empty()) {
    create_folder(request.tables_folder);
    const auto files = render_csv(document);
    for (const CsvFile& file : files)
      write_file(request.tables_folder + "/" + file.name, file.text);
    warn_of_others(request.tables_folder, ".csv", files.size());
    written +=
        fmt::format("Wrote {} to {}\n", counted(std::ssize(files), "table"), request.tables_folder);
  }
  if (!request.digest_folder.empty()) {
    create_folder(request.digest_folder);
    for (const Digest& digest : document.digests)
      write_file(request.digest_folder + "/" + digest.file_name, digest.text);
    warn_of_others(request.digest_folder, ".txt", document.digests.size());
    written += fmt::format("Wrote {} to {}\n", counted(std::ssize(document.digests), "digest"),
                           request.digest_folder);
  }
  return written;
}

void publish(const Document& document, const OutputRequest& request,
             const std::function<std::string(const Document&, Terminal)>& summary) {
  tell(render_warnings(document, terminal_at(STDERR_FILENO)));
  const std::string written = write_outputs(document, request);
  if (request.html_path != "-") {
    write_file(
        "-", request.json ? render_json(document) : summary(document, terminal_at(STDOUT_FILENO)));
    if (!request.json) tell(written);
  }
  for (const std::string& line : document.failed_thresholds) tell("gputally: " + line + "\n");
  if (!document.failed_thresholds.empty()) throw FailedThresholds();
}

}  // namespace gputally
