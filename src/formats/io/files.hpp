#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/progress.hpp"
#include "formats/io/input.hpp"
#include "formats/io/streams.hpp"

namespace gputally {

struct InputFile {
  /// `-` is standard input.
  std::string path;
  /// 0 if unknown, as for a pipe.
  std::uint64_t bytes = 0;
  /// Whether it was found in a folder rather than named.
  bool is_from_folder = false;
  /// Set if it is no file. Like a pipe, it is read only once.
  OpenStream open;
};

/// The files that the paths name. A folder stands for all that it holds, at any depth, in order of
/// name, except what is hidden. A file that is reached twice is listed once.
std::vector<InputFile> list_files(const std::vector<std::string>& paths,
                                  const Streams& streams = {});

/// Opens a file as it is stored.
Input open_bytes(const InputFile& file, Progress& progress);

/// Opens a file as plain text, whatever its compression and encoding.
Input open_text(const InputFile& file, Progress& progress);

}  // namespace gputally
