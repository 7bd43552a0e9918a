#include "formats/profile/profile_input.hpp"

#include <utility>

#include "base/output_file.hpp"
#include "base/word_lists.hpp"
#include "formats/io/decompress.hpp"
#include "formats/io/recode.hpp"
#include "formats/profile/read_ahead.hpp"

namespace gputally::profile {

ProfileInput::ProfileInput(InputFile file, ProfileOptions options, OnRead on_read)
    : file_(std::move(file)),
      options_(std::move(options)),
      stream_(open_bytes(file_.path, std::move(on_read))) {
  is_plain_file_ = file_.path != "-" && file_.bytes > 0 && !is_compressed(stream_);
  stream_ = unwrapped(std::move(stream_), &is_cut_short_);
  if (!starts_with_any(stream_.peek(32), {kSqliteMark, kNsysReportMark, kNcuReportMark}))
    stream_ = recoded(std::move(stream_));
  head_ = stream_.peek(kHeadBytes);
}

Input ProfileInput::take_stream() {
  Input stream = std::exchange(stream_, input_of({}));
  // On a pipe the second thread could wait for ever, and hold up an error.
  const bool may_read_ahead = options_.threads != 1 && file_.bytes > 0 && !is_plain_file_;
  return may_read_ahead ? read_ahead(std::move(stream)) : std::move(stream);
}

const std::string& ProfileInput::plain_path() {
  if (is_plain_file_) return file_.path;
  if (!plain_path_.empty()) return plain_path_;

  const std::string path = scratch_path("plain");
  OutputFile copy(path);
  std::string piece(kHeadBytes, '\0');
  while (const std::size_t bytes = stream_.read(piece)) copy.write({piece.data(), bytes});
  if (is_cut_short_ && is_sqlite()) {
    throw InputError("the compressed database is cut short",
                     "Copy or export the file again; a full disk or a broken transfer does this.");
  }
  copy.commit();
  return plain_path_ = path;
}

std::string ProfileInput::scratch_path(std::string_view name) {
  if (!scratch_folder_) scratch_folder_.emplace();
  return scratch_folder_->path() / name;
}

}  // namespace gputally::profile
