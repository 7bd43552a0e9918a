#pragma once

namespace gputally {

/// For long work that has no `Progress`: throws if this thread obeys a stop that was requested.
/// See `Progress::obey`.
void throw_if_interrupted();

}  // namespace gputally
