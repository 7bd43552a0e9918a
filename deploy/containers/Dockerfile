# make tarball && docker build --file deploy/containers/Dockerfile --tag gputally dist
FROM debian:bookworm-slim

# For a Prometheus, or a provider of carbon and price, behind HTTPS.
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates \
  && rm -rf /var/lib/apt/lists
RUN --mount=type=bind,target=/dist \
  tar --extract --strip-components=1 --directory /usr/local --keep-directory-symlink \
  --file /dist/gputally-*-linux-"$(uname -m)".tar.gz
RUN useradd --system --create-home --home-dir /var/lib/gputally gputally

USER gputally
WORKDIR /var/lib/gputally
# NVML is all that it needs of NVIDIA's container toolkit.
ENV NVIDIA_DRIVER_CAPABILITIES=utility
CMD ["gputally", "--help"]
