"""What the programs take: flags, SQL views, settings and environment variables."""

import re
import subprocess

from daemons import BINARY as GPUTALLYD
from standin.nvml import ROOT

# The programs set these for their own children.
PRIVATE_VARIABLES = {"GPUTALLY_GUARD_OF"}


def flags(site):
    yield from site.run("completion list").splitlines()
    yield from subprocess.check_output([GPUTALLYD, "completion", "list"], text=True).splitlines()


def sql(site):
    for row in site.json("query --views")["rows"]:
        yield f"{row['view']}.{row['column']} {row['type']}"
    functions = site.run("query --views").partition("Functions, ")[2]
    for name, parameters in re.findall(r"^  (\w+)\((.*?)\)", functions, re.MULTILINE):
        yield f"{name}({re.sub(r'[^, ]+', '_', parameters)})"


def settings(site):
    def refusal_by(*command):
        def refusal(text):
            site.save("probe.toml", text).chmod(0o600)
            words = [*command, site.folder / "probe.toml"]
            done = subprocess.run(words, env=site.env, capture_output=True, text=True, timeout=60)
            return done.stderr

        return refusal

    predict = refusal_by(site.binary, "predict", "--list-gpus", "--settings")
    yield from (f"gputally.toml {key}" for key in keys_under([], predict))
    daemon = refusal_by(GPUTALLYD, "serve", "--socket-path", site.folder / "d.sock", "--policy")
    yield from (f"gputallyd --policy {key}" for key in keys_under([], daemon))


def keys_under(table, refusal):
    """The refusal of an unknown key lists the known ones. `*` is a name of the user's choice."""
    for path in (table, [*table, "*"]):
        dotted = ".".join(f'"{part}"' for part in [*path, "unheard of"])
        message = " ".join(refusal(f"{dotted} = 1\n").split())
        if known := re.search(r"'unheard of' is not a setting.* here are: (.*?)\.", message):
            for key in known[1].split(", "):
                yield ".".join([*path, key])
                yield from keys_under([*path, key], refusal)
        if known or "'unheard of'" not in message:
            return


def environment(_site):
    """Ours and zeusd's, wherever the source quotes one or a deployed script expands it."""
    name = r"((?:GPUTALLYD?|ZEUSD)_[A-Z_]*[A-Z])\b"
    places = {"src/**/*.[ch]pp": '"', "python/**/*.py": '"', "deploy/**/*.sh": r"\$\{?"}
    for files, before in places.items():
        for path in ROOT.glob(files):
            yield from set(re.findall(before + name, path.read_text())) - PRIVATE_VARIABLES
