#pragma once

#include <string>

#include "app/manual/outline.hpp"

/// Each gives a script that needs nothing but its shell, and never starts the program.
namespace gputally::manual {

std::string bash_completion(const Outline& outline);
std::string zsh_completion(const Outline& outline);
std::string fish_completion(const Outline& outline);

}  // namespace gputally::manual
