#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

namespace gputally {

class ByteSource;

using OpenStream = std::function<std::unique_ptr<ByteSource>()>;

/// Inputs that are no files, such as data frames, by the names that stand for them among paths.
using Streams = std::map<std::string, OpenStream>;

}  // namespace gputally
