#!/bin/sh
# Reports to wfhps how small gzip makes some text at one level.
set -eu
bytes=$(seq 200000 | gzip "-$1" | wc -c)
echo "wfhps: {\"bytes\": $bytes}"
