"""Stand-ins for the profilers that cannot work without a GPU, written from their documentation.

Each takes only its documented options, saves them in `$0.options`, and starts the program with
`CAPTURE` set to the file that the real one would write. A job plays the injected library by copying
a trace there. Formats are found by content, so one small trace serves them all.
"""

import json

KERNEL = {"ph": "X", "cat": "kernel", "name": "gemm", "pid": 0, "tid": 7, "ts": 100, "dur": 40}
TRACE = json.dumps({"traceEvents": [KERNEL | {"args": {"device": 0, "stream": 7}}]})
JOB = f"""echo '{TRACE}' >"$(echo "$CAPTURE" | sed -E "s/%pid%|%p/$$/")" """

PROGRAM = """#!/bin/sh
[ "$1" = --help ] && echo {help} && exit
: >"$0.options"
while :; do
  case $1 in
    {flags}) echo "$1" >>"$0.options"; shift ;;
    {valued}) echo "$1=$2" >>"$0.options"; {on_value}; shift 2 ;;
    --) shift; break ;;
    -*) echo "invalid option: $1"; exit 1 ;;
    *) break ;;
  esac
done
export CAPTURE
echo "some chatter"
{run}
"""

PROFILERS = {
    # The real one too ends with a status of its own.
    "nvprof": {
        "flags": "--profile-child-processes",
        "valued": "--export-profile|--log-file|--metrics",
        "on_value": '[ "$1" = --export-profile ] && CAPTURE=$2',
        "run": '"$@" || exit 9',
    },
    "ncu": {
        "flags": "--csv",
        "valued": "--target-processes|--set|--clock-control|--launch-*|--page|--log-file",
        "on_value": '[ "$1" = --log-file ] && CAPTURE=$2',
        "run": '"$@"',
    },
    "rocprofv3": {
        "help": "--collection-period",
        "flags": "--hip-runtime-trace|--kernel-trace|--memory-copy-trace|--marker-trace",
        "valued": "--output-format|--output-directory|--output-file|--collection-period",
        "on_value": "case $1 in *directory) d=$2 ;; *file) CAPTURE=$d/$2_results.json ;; esac",
        "run": 'exec "$@"',
    },
    "rocprof": {
        "flags": "--stats",
        "valued": "--timestamp|-o",
        "on_value": '[ "$1" = -o ] && CAPTURE=$2',
        "run": 'eval "$@"',
    },
}

# Where its importer cannot start, nsys leaves the raw stream and no report.
NSYS_WITHOUT_LIBDW = """#!/bin/sh
verb=$1
shift
[ "$1" = --help ] && echo --output= && exit
while :; do
  case $1 in
    --output=*) echo "${1#*=}" >"$0.output"; shift ;;
    -*) shift ;;
    *) break ;;
  esac
done
[ "$verb" = stop ] && echo raw >"$(cat "$0.output").qdstrm"
exec "$@"
"""


def install(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        program = PROGRAM.format(**{"help": "none"} | PROFILERS[name])
        # ncu's goes to its log file.
        (folder / name).write_text(program.replace('echo "some chatter"', "", name == "ncu"))
        (folder / name).chmod(0o755)
    return folder


def options_of(program):
    return program.with_suffix(".options").read_text().split()
