#pragma once

/// Compiles a function of plain loops, with all that it calls, a second time for AVX2. The loader
/// picks the one that suits the processor, which is before ThreadSanitizer is ready to run it.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define GPUTALLY_VECTORISED [[gnu::target_clones("avx2", "default"), gnu::flatten]]
#else
#define GPUTALLY_VECTORISED
#endif
