#pragma once

#include <memory>

#include "formats/arrow/arrow_abi.hpp"
#include "formats/io/input.hpp"

namespace gputally::arrow {

/// A table as CSV, made a few rows at a time. So a data frame goes through the same readers, and
/// the same rules, as a file. Structs, maps, unions and lists of those are left out.
std::unique_ptr<ByteSource> as_csv(Owned<Stream> stream);

}  // namespace gputally::arrow
