#!/bin/sh
# Works this board with scripted agents, in a temporary copy. It needs no key and costs nothing.
set -eu

lanework=$(command -v "${LANEWORK:-lanework}") || {
    echo "${LANEWORK:-lanework} was not found: put it on PATH, or set LANEWORK to its path." >&2
    exit 1
}
case $lanework in /*) ;; *) lanework=$PWD/$lanework ;; esac
example=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
scratch=$(mktemp -d "${TMPDIR:-/tmp}/lanework-board.XXXXXX")
copy=$scratch/timesheet

mkdir "$copy"
for part in LOOP.md backlog seconds.sh test.sh tests units.txt; do
    cp -R "$example/$part" "$copy"
done
cd "$copy"

# The rehearsal uses neither your git settings nor your state folder.
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 LANEWORK_HOME="$scratch/state"
git init -q -b main
git config user.name Rehearsal
git config user.email rehearsal@example.com
git add .
git commit -q -m "Start the timesheet tools"

"$lanework" work --rehearse "$example/rehearsal.yaml" --max-cost 10 --yes "$@"

cat <<END

The copy is yours to look at, and then to delete:
  cd '$copy'
  git log --stat             # one commit for each task
  cat codex/closeout-*.md    # the account of the run
  sh total.sh 1d 2h 5m       # what was built
  LANEWORK_HOME=../state '$lanework' logs
END
