#include "history/store_file.hpp"

#include <filesystem>
#include <system_error>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/system.hpp"
#include "history/draft.hpp"
#include "history/schema.hpp"

namespace gputally::history {
namespace {

using store::Sharing;
using Work = std::function<void(store::Database&)>;

bool is_present(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

/// What a link points to, since that is what gets replaced.
std::filesystem::path real_path(const std::string& path) {
  std::error_code failure;
  const auto whole = std::filesystem::absolute(path, failure);
  const auto real = std::filesystem::weakly_canonical(whole, failure);
  return failure ? whole : real;
}

/// Such a journal comes only from a host that takes the disk for its own.
void refuse_if_changed_in_place(const std::filesystem::path& file) {
  if (!is_present(file.string() + "-journal")) return;
  throw Error(fmt::format("{} is on a shared disk, and another host is changing it in place or was "
                          "cut off in doing so",
                          file.string()),
              "Run `gputally store info` on that host, and from then on set "
              "GPUTALLY_SHARED_STORE=1 there.");
}

void change(const std::string& path, const store::OpenOptions& opening, bool compacts,
            const Work& work) {
  store::Database database(path, schema(), opening);
  // Until its pages outgrow this, a change shuts no reader out.
  database.handle().run_script("PRAGMA cache_size = -262144");
  if (compacts) database.handle().run_script("PRAGMA secure_delete = ON");
  database.transaction([&] { work(database); });
  if (!compacts) return;
  try {
    database.handle().run_script("VACUUM");
  } catch (const Error& error) {
    if (opening.sharing == Sharing::kNone) throw;
    throw Error(fmt::format("{}. The rows are removed, but traces may be left", error.what()),
                "Make room for a copy of the store on its disk and under TMPDIR, and run this "
                "again.");
  }
}

}  // namespace

bool is_on_shared_disk(const std::string& path) {
  const std::filesystem::path file = real_path(path);
  return environment_variable("GPUTALLY_SHARED_STORE").value_or("") == "1" ||
         !store::is_on_local_disk(is_present(file) ? file : file.parent_path());
}

store::Database open_store(const std::string& path, double patience_s) {
  if (path.empty()) throw UsageError("the store has no name", "Name a file.");
  const bool is_shared = is_on_shared_disk(path);
  if (is_shared) refuse_if_changed_in_place(real_path(path));
  return {path,
          schema(),
          {.patience_s = patience_s,
           .sharing = is_shared ? Sharing::kNone : Sharing::kJournal,
           .is_read_only = true}};
}

store::Database store_in_memory() { return {"", schema()}; }

void change_store(const std::string& path, const ChangeOptions& options, const Work& work) {
  const std::filesystem::path file = real_path(path);
  std::error_code failure;
  const bool has_content = std::filesystem::file_size(file, failure) != 0 && !failure;
  const bool can_be_made = !is_present(file) || std::filesystem::is_regular_file(file, failure);
  // This says what is wrong with it.
  if (!has_content && !(options.creates && can_be_made)) open_store(path, options.patience_s);
  if (is_on_shared_disk(path)) refuse_if_changed_in_place(file);

  // A new store is a draft on any disk, so that it appears whole or not at all.
  const auto needs_draft = [&] { return is_on_shared_disk(path) || !is_present(file); };
  if (needs_draft()) {
    Draft draft(file, path, options.patience_s);
    if (needs_draft()) {
      if (is_present(file)) draft.copy_store();
      change(draft.path(), {.creates = false, .sharing = Sharing::kNone, .name = path},
             options.compacts, work);
      draft.publish();
      return;
    }
  }
  change(path,
         {.creates = false,
          .syncs = true,
          .patience_s = options.patience_s,
          .sharing = Sharing::kJournal},
         options.compacts, work);
}

}  // namespace gputally::history
