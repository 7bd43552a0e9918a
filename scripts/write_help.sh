#!/usr/bin/env bash
# write_help.sh PROGRAMS SHARE
#
# Has the programs in the folder PROGRAMS write their completions and man pages under SHARE.
set -euo pipefail

mkdir -p "$2"/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}
for name in gputally gputallyd; do
  "$1/$name" completion bash >"$2/bash-completion/completions/$name"
  "$1/$name" completion zsh >"$2/zsh/site-functions/_$name"
  "$1/$name" completion fish >"$2/fish/vendor_completions.d/$name.fish"
done
"$1/gputally" manual "$2/man/man1"
"$1/gputallyd" manual "$2/man/man8"
