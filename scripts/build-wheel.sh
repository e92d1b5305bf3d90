#!/usr/bin/env bash
# Builds a wheel that needs only Python and glibc 2.28: it holds the program and its libraries, and
# loads the cluster's own Open MPI under a launcher. Needs micromamba, on Debian or Ubuntu.
# Usage: build-wheel.sh [OUTPUT_FOLDER]    The default is dist/. The tools stay in build/wheel/.
set -euo pipefail
output=$(realpath -m "${1:-$(dirname "$0")/../dist}")
cd "$(dirname "$0")/.."
work=$PWD/build/wheel
tools=$work/tools
machine=$(uname -m)
platform=linux-${machine/x86_64/64}

install_tools() {
    # Later builds of SQLite would bring 40 MB of ICU with them.
    micromamba create --yes --quiet --prefix "$tools" --channel conda-forge "gcc_$platform=13" \
        "sysroot_$platform=2.28" cmake ninja pkg-config patchelf python=3.12 pip openmpi=4 gsl \
        'libopenblas=*=*pthreads*' openblas libsqlite=3.46 zlib popt
    "$tools/bin/python" -m pip install --quiet auditwheel scikit-build-core
    # conda-forge lacks these two. Debian's builds use nothing of glibc after 2.14.
    local host=/usr/lib/$machine-linux-gnu
    cp -P "$host"/libcjson.so* "$host"/libcsv.so* "$tools/lib"
    cp /usr/include/cjson/cJSON.h /usr/include/csv.h "$tools/include"
    printf 'Name: libcjson\nDescription: cJSON\nVersion: %s\nCflags: -I%s\nLibs: -L%s -lcjson\n' \
        "$(pkg-config --modversion libcjson)" "$tools/include" "$tools/lib" \
        >"$tools/lib/pkgconfig/libcjson.pc"
    touch "$tools/installed"
}

# One folder for each bundled library, with its version and the text of its licence.
collect_licenses() {
    local name record package
    for name in gsl libopenblas libgfortran5 libsqlite popt libiconv; do
        record=$(echo "$tools/conda-meta/$name"-[0-9]*.json)
        mkdir -p "$1/$name"
        "$tools/bin/python" -c 'import json, sys
package = json.load(open(sys.argv[1]))
print("{name} {version} ({build}), from conda-forge. Licence: {license}".format(**package))' \
            "$record" >"$1/$name/PACKAGE"
        package=$(grep -o '"extracted_package_dir": "[^"]*' "$record" | cut -d '"' -f 4)
        if [ -d "$package/info/licenses" ]; then cp -r "$package/info/licenses/." "$1/$name"; fi
    done
    # libquadmath comes with libgfortran, under the LGPL.
    cp "$tools/share/licenses/libgfortran/RUNTIME.LIBRARY.EXCEPTION" \
        /usr/share/common-licenses/{GPL-3,LGPL-2.1} "$1/libgfortran5"
    for name in libcjson1 libcsv3; do
        mkdir -p "$1/$name"
        dpkg-query --show --showformat='${Package} ${Version}, a Debian package\n' "$name" \
            >"$1/$name/PACKAGE"
        cp "/usr/share/doc/$name/copyright" "$1/$name"
    done
    cp /usr/share/common-licenses/LGPL-2.1 "$1/libcsv3"
}

[ -e "$tools/installed" ] || install_tools
rm -rf "$work/licenses" "$work/linked"
collect_licenses "$work/licenses"

export PATH=$tools/bin:$PATH PKG_CONFIG_LIBDIR=$tools/lib/pkgconfig
export CC=$machine-conda-linux-gnu-gcc LDFLAGS=-Wl,-rpath-link,$tools/lib
# GSL is linked statically, because its shared library would bring a second BLAS.
python -m pip wheel --quiet --no-build-isolation --no-deps --wheel-dir "$work/linked" . \
    -Cbuild-dir="$work/build" -Ccmake.define.CMAKE_PREFIX_PATH="$tools" \
    -Ccmake.define.WFHPS_LOAD_MPI=ON -Ccmake.define.gsl_LIBRARY="$tools/lib/libgsl.a" \
    -Ccmake.define.WFHPS_BUNDLED_LICENSES="$work/licenses"
# It fails if anything needs a later glibc.
auditwheel repair --plat "manylinux_2_28_$machine" --only-plat --strip --wheel-dir "$output" \
    "$work"/linked/*.whl
