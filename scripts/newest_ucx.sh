#!/usr/bin/env bash
# Builds the module transport-ucx against conda-forge's newest UCX, and runs the conformance suite on
# it. usage: newest_ucx.sh BUILD_FOLDER, in which the tests have been built.
set -euo pipefail
build=$(realpath "${1:?usage: newest_ucx.sh BUILD_FOLDER}")
cd "$(dirname "$0")/.."

if ! command -v micromamba >/dev/null; then
    echo "SKIPPED: the newest UCX was NOT tried, because micromamba is missing" >&2
    exit 0
fi

place=$build/newest-ucx
[[ -f $place/ucx/lib/pkgconfig/ucx.pc ]] ||
    micromamba create --quiet --yes --prefix "$place/ucx" --channel conda-forge ucx
export PKG_CONFIG_PATH=$place/ucx/lib/pkgconfig
echo "UCX $(pkg-config --modversion ucx)"

cmake -S . -B "$place/build" -DFROND_WERROR=ON >/dev/null
cmake --build "$place/build" -j "$(nproc)" --target transport-ucx
ldd "$place/build/lib/frond/transport-ucx.so" | grep -F "$place/ucx/lib/libucp"

# The program loads the module of the build tree that it lies in, so it need not be built again.
cp "$build/tests/test_transport_ucx" "$place/build/tests"
# Each of its many processes would spend 0.4 s in loading UCX.
export UCX_MEM_BISTRO_GRACE_DURATION=0
ctest --test-dir "$place/build" --output-on-failure --no-tests=error -R '^transport_ucx$'
