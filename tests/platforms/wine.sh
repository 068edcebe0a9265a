#!/usr/bin/env bash
# Runs Windows' Python under Wine, with this checkout's mato. With no arguments, the smoke test.
# It needs micromamba, uv, and Debian's wine, wine64 and binutils-mingw-w64-x86-64.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
home=$root/out/wine
version=$(<"$root/.python-version")
export WINEPREFIX=$home/prefix WINEDEBUG=-all LC_ALL=C.UTF-8
# NumPy needs more than Wine 8's C library has, so use Microsoft's, which comes with the Python.
export WINEDLLOVERRIDES='mscoree,mshtml,winedbg.exe=;ucrtbase=n,b'
unset PYTHONPATH

set_up() {
  micromamba create -y -q -p "$home/python" --platform win-64 -c conda-forge "python=$version"
  rm -rf "$home/python/lib"  # Windows would not tell it from Lib
  rm "$home/python/DLLs/_wmi.pyd"  # optional, and it calls a function that Wine 8 lacks
  wine winecfg -v win10
  # Polars asks this library for random numbers, and Wine 8 has them under another name.
  printf 'LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$home/random.def"
  x86_64-w64-mingw32-ld --shared -e 0 "$home/random.def" \
    -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
  touch "$home/ready"
}

[ -e "$home/ready" ] || set_up </dev/null >&2
uv pip install -q --python-platform windows --python-version "$version" \
  --target "$home/python/Lib/site-packages" --reinstall-package mato "$root"
[ $# -gt 0 ] || set -- "$root/tests/platforms/smoke.py"
# Under Wine, Python starts only if its output goes to a pipe.
wine "$home/python/python.exe" "$@" </dev/null 2>&1 | cat
