#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "formats/io/input.hpp"

namespace gputally {

/// Is told the size of each piece that is read from a file.
using OnRead = std::function<void(std::size_t bytes)>;

/// For readers on several threads, which cannot share a `Progress` as it is. `-` is standard input.
Input open_bytes(const std::string& path, OnRead on_read);

/// Only the bytes from `begin` up to `end`, of a regular file.
Input open_range(const std::string& path, std::uint64_t begin, std::uint64_t end,
                 OnRead on_read = {});

}  // namespace gputally
