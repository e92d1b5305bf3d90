#!/usr/bin/env bash
# The commands that made the files here, with a wfhps that wrote format 2 first on the PATH: a store
# with something in every table, and the spool of a search that was killed. Once that format is
# released, the files never change.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
mkdir /tmp/wfhps-format-2
trap 'rm -rf /tmp/wfhps-format-2' EXIT
cd /tmp/wfhps-format-2
cp "$here"/{e.json,trial.sh} .

await() {
    until [ "$(wfhps query e.db "$1" --format jsonl 2>/dev/null)" ]; do sleep 0.05; done
}

wfhps search e.json --workers 1
wfhps confirm e.json --workers 1 --top 1 --repeats 2
wfhps exclude e.db 1
wfhps extend e.db --trials 7

# A reader keeps all that follows in the spool.
mkfifo reading
sqlite3 e.db <reading >/dev/null &
exec 3>reading
echo "BEGIN; SELECT count(*) FROM results;" >&3
sleep 1
touch holding
wfhps retry e.db
wfhps search e.json --workers 1 &
await "select * from curves where trial = 5"
wfhps stop e.db 5
await "select * from curves where trial = 6"
wfhps add e.db x=0.125
wfhps stop e.db
kill -KILL $!
exec 3>&-
wait

{
    sqlite3 e.db .dump
    for pragma in application_id user_version; do
        echo "PRAGMA $pragma = $(sqlite3 e.db "PRAGMA $pragma");"
    done
} >"$here/dump.sql"
cp e.db-spool "$here/spool.jsonl"
