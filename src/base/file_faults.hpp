#pragma once

#include <string>

/// Why a file cannot be used and what to do about it, from `errno`, in every command's words.
namespace gputally {

struct FileFault {
  std::string cause;
  std::string remedy;
};

FileFault reading_fault(const std::string& path, int error);
FileFault writing_fault(const std::string& path, int error);

}  // namespace gputally
