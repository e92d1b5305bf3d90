#!/usr/bin/env bash
# Records what a release stores and prints, for test_release.c to hold later versions to.
# Usage: record.sh VERSION_FOLDER, with that release's wfhps first on the PATH. The folder holds
# experiments/, store.sh, which fills stored/, and cases.txt, whose outputs go to expected/.
set -euo pipefail

version=$(realpath "$1")
work=/tmp/wfhps-release

enter_copy() {
    rm -rf $work
    mkdir $work
    cp -r "$version"/experiments/. "$version"/stored/. $work
    cd $work
}

rm -rf "$version"/stored "$version"/expected
mkdir "$version"/stored "$version"/expected
enter_copy
bash "$version"/store.sh "$version"/stored
grep -v '^\(#\|$\)' "$version"/cases.txt | while read -r name command; do
    enter_copy
    bash -e -c "$command" </dev/null >"$version/expected/$name.jsonl"
done
rm -rf $work
