#!/usr/bin/env bash
# The commands that made stored/. They work only with release 0.1.0.
set -euo pipefail
stored=$1

for name in command own-program/{python,persistent,shell}; do
    wfhps search "$name.json" --workers 1 --set search.trials=4
done
wfhps search simulated.json --workers 1 --set search.trials=2 --set model.epochs=3
wfhps search telemetry.json --workers 1 --set search.trials=1

# The first trial fails, and the second is interrupted.
wfhps search command.json --workers 1 --store failed.db --set search.time=1 \
    --set 'model.run=["sh", "-c", "echo no memory; mkdir once || sleep 9; exit 3"]' || true

# A reader keeps the master from committing, so that the kill leaves results in the spool alone.
wfhps search own-program/python.json --workers 1 --store killed.db --set search.trials=3
sqlite3 killed.db 'BEGIN; SELECT count(*) FROM results' '.shell touch reading' '.shell sleep 5' &
until [ -e reading ]; do sleep 0.01; done
wfhps search own-program/python.json --workers 1 --store killed.db --set search.trials=1000 &
until grep -qs '"trial":9' killed.db-spool; do sleep 0.01; done
kill -KILL $!
wait

wfhps simulate -o simulated --jobs 6 --runs 4 --seed 2
cp simulated/dag.json .
cp "$(find simulated -name '*.csv' | sort | head -n 1)" run.csv
for type in '"gcn", "hidden_size": 4, "epochs": 30' '"forest", "trees": 4, "max_depth": 3'; do
    echo "{\"model\": {\"type\": $type}, \"data\": {\"simulate\": {\"jobs\": 6, \"runs\": 60}}}" >e
    wfhps train e -o "$(cut -d '"' -f 2 <<<"$type").safetensors"
done

# A simulated node runs hot twice, and the first file ends during the second time.
awk 'BEGIN {
    srand(1)
    print "time,node,power,temp" >"first.csv"
    print "time,node,power,temp" >"next.csv"
    for (i = 0; i < 715; i++) {
        load = sin(i / 9)
        hot = (i >= 420 && i < 435) || (i >= 560 && i < 590)
        printf "%d,sim,%.0f,%.1f\n", 1700000000 + 10 * i, 180 + 30 * load + 4 * rand(),
            60 + 5 * load + rand() + 35 * hot >(i < 580 ? "first.csv" : "next.csv")
    }
}'
echo '{"model": {"type": "lstm_autoencoder", "hidden_size": 8, "interval": "1h"}}' >monitor.json
wfhps monitor monitor.json first.csv --state state.safetensors --store alerts.db

cp ./*.db killed.db-spool ./*.safetensors dag.json run.csv next.csv monitor.json "$stored"
