#pragma once

namespace gputally::launch {

struct Rank {
  int number = 0;
  int count = 1;
};

/// By torchrun, MPI or Slurm, in that order, since each may run inside the next.
Rank own_rank();

}  // namespace gputally::launch
