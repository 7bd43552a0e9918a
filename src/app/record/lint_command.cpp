#include "app/record/lint_command.hpp"

#include <filesystem>
#include <map>

#include <fmt/format.h>
#include <unistd.h>

#include "analysis/scripts/lint.hpp"
#include "app/common/output.hpp"
#include "base/limits.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "base/word_lists.hpp"
#include "formats/io/files.hpp"
#include "report/screen.hpp"

namespace gputally {
namespace {

constexpr std::size_t kScriptBytes = limits::kMiB;
constexpr std::size_t kFollowedScripts = 2000;

bool has_lintable_name(const std::filesystem::path& path) {
  return is_one_of(path.extension().native(), {".sh", ".bash", ".sbatch", ".slurm", ".sl", ".job",
                                               ".py", ".cu", ".cuh", ".hip"});
}

/// Reads each file once, however it is named.
class ScriptShelf {
 public:
  const scripts::Source& read(const InputFile& file) {
    std::error_code ignored;
    const auto key = std::filesystem::weakly_canonical(file.path, ignored);
    if (const auto found = sources_.find(key); found != sources_.end()) return found->second;
    try {
      Progress progress(0);
      Input input = open_text(file, progress);
      const std::string_view text = input.peek(kScriptBytes + 1);
      if (text.size() > kScriptBytes || text.find('\0') != std::string_view::npos)
        throw InputError("this is no script",
                         "Give a batch script, or a Python or CUDA source, of at most 1 MiB.");
      return sources_[key] = {.path = to_clean_utf8(file.path), .text = std::string(text)};
    } catch (const InputError& error) {
      throw Error(fmt::format("{}: {}", file.path, error.what()), error.remedy());
    }
  }

  /// Beside the script or in the working folder; or else among those given, since a script's paths
  /// are often another machine's.
  const scripts::Source* follow(const scripts::Source& script, const std::filesystem::path& name,
                                const std::vector<const scripts::Source*>& given) {
    const std::filesystem::path beside = std::filesystem::path(script.path).parent_path();
    for (const auto& path : {beside / name, name, beside / name.filename()}) {
      std::error_code ignored;
      if (!is_regular_file(path, ignored) || sources_.size() >= kFollowedScripts + given.size())
        continue;
      try {
        return &read({.path = path.lexically_normal()});
      } catch (const Error&) {
        return nullptr;
      }
    }
    const auto found = std::ranges::find(given, name.filename(), [](const scripts::Source* each) {
      return std::filesystem::path(each->path).filename();
    });
    return found == given.end() ? nullptr : *found;
  }

  [[nodiscard]] Table table() const {
    Table files{.key = "files", .title = "Files that were read", .columns = {{"name", "File"}}};
    for (const auto& [key, source] : sources_) files.rows.push_back({source.path});
    return files;
  }

 private:
  std::map<std::filesystem::path, scripts::Source> sources_;
};

std::string verdict_as_json(const scripts::Verdict& verdict, Table files) {
  Table mistakes{.key = "mistakes",
                 .title = "Mistakes",
                 .columns = {{"id", "Id"},
                             {"file", "File"},
                             {"line", "Line", Unit::kCount},
                             {"text", "Mistake"},
                             {"remedy", "Remedy"}}};
  for (const auto& [id, file, line, text, remedy] : verdict.mistakes)
    mistakes.rows.push_back({id, file, line, text, remedy});
  Document document{
      .title = "Mistakes in profiling scripts",
      .sections = {{.key = "mistakes", .tables = {std::move(mistakes), std::move(files)}}}};
  for (const std::string& name : verdict.unfollowed) {
    document.notices.push_back(
        {.id = "program-not-found",
         .text = "A script runs a program that is not here, and so was not checked.",
         .remedy = "Name it too.",
         .example = excerpt(name, 200)});
  }
  return render_json(document);
}

std::string verdict_as_text(const scripts::Verdict& verdict) {
  Screen screen(terminal_at(STDOUT_FILENO));
  for (const auto& [id, file, line, text, remedy] : verdict.mistakes) {
    screen.write(fmt::format("{}:{}: ", file, line), Style::kBold)
        .write(id, Style::kWarning)
        .end_line();
    screen.write("  ").wrap(text, 2);
    screen.write("  ").wrap(remedy, 2);
  }
  if (!verdict.mistakes.empty()) {
    for (const std::string& name : verdict.unfollowed)
      screen.wrap(fmt::format("{} is not here, and was not checked.", excerpt(name, 200)), 0,
                  Style::kFaint);
  }
  return std::move(screen).take();
}

}  // namespace

void run_lint(const LintRequest& request) {
  ScriptShelf shelf;
  std::vector<const scripts::Source*> given;
  for (const InputFile& file : list_files(request.paths)) {
    if (!file.is_from_folder || has_lintable_name(file.path)) given.push_back(&shelf.read(file));
  }
  if (given.empty())
    throw Error("there is no script to check",
                "Name the batch scripts, or Python or CUDA sources.");
  const scripts::Verdict verdict =
      scripts::lint(given, [&](const scripts::Source& script, const std::string& name) {
        return shelf.follow(script, name, given);
      });
  write_file("-",
             request.json ? verdict_as_json(verdict, shelf.table()) : verdict_as_text(verdict));
  if (!verdict.mistakes.empty()) throw FailedThresholds();
}

}  // namespace gputally
