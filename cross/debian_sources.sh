#!/usr/bin/env bash
# debian_sources.sh [--skip-patches] FOLDER PACKAGE...
# Unpacks this system's source packages into FOLDER, each under its own name, and leaves the system's apt alone.
set -euo pipefail
options=()
[[ $1 != --skip-patches ]] || { options=("$1"); shift; }
mkdir -p "$1"/apt/{lists/partial,sources}
cd "$1"

source_apt() {
  apt-get -qq -o "Dir::State::Lists=$PWD/apt/lists" -o "Dir::Cache=$PWD/apt" -o APT::Sandbox::User="$(id -un)" \
    -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$PWD/apt/sources" "$@"
}

for list in /etc/apt/sources.list /etc/apt/sources.list.d/{debian,ubuntu}.sources; do
  [[ ! -f $list ]] || sed -E 's/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$list" >"apt/sources/${list##*/}"
done
source_apt update
for package in "${@:2}"; do
  rm -rf "$package" "$package"_*.dsc
  source_apt source --download-only "$package" >/dev/null
  dpkg-source -q --no-check "${options[@]}" -x "$package"_*.dsc "$package"
done
