# What only .ci/release needs. It creates this under build/release-env.
name: gputally-release
channels:
  - conda-forge
  - nodefaults
dependencies:
  - docker-compose=5.5
  - shellcheck=0.11
  - gxx_linux-aarch64=14
  - sysroot_linux-aarch64=2.28
