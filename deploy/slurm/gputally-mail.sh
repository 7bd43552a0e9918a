#!/bin/sh
# Puts `gputally job --short` into the mail that Slurm sends when a job ends. In slurm.conf:
#
#     MailProg=/etc/slurm/gputally-mail.sh
#
# slurmctld calls it as `-s SUBJECT ADDRESS`. The mail goes out whatever gputally does.

: "${GPUTALLY:=/usr/local/bin/gputally}"
: "${GPUTALLY_MAIL:=mail}"
# slurmdbd hears of the end a moment after slurmctld sends the mail.
: "${GPUTALLY_MAIL_DELAY_S:=5}"
PATH=${PATH:+$PATH:}/usr/local/bin:/usr/bin:/bin
export PATH

review() {
    case $SLURM_JOB_MAIL_TYPE in Ended | Failed) ;; *) return ;; esac
    # An array's one mail is about all its tasks.
    case $2 in
    "Slurm Array Summary "*) id=$SLURM_ARRAY_JOB_ID ;;
    *) id=$SLURM_JOB_ID ;;
    esac
    sleep "$GPUTALLY_MAIL_DELAY_S"
    timeout -k 5 60 "$GPUTALLY" job "$id" --short 2>/dev/null &&
        printf '\nFor more: gputally job %s\n' "$id"
}

# A job's name is its owner's text, and some mail programs take a line that begins with ~ for a
# command.
review "$@" | sed 's/^~/ ~/' | "$GPUTALLY_MAIL" "$@"
