#!/usr/bin/env bash
# Installs those of the named Debian packages that are missing. By default, what the live tests need.
set -euo pipefail

packages=("$@")
[ $# -gt 0 ] || packages=(
    postgresql postgresql-postgis postgresql-postgis-scripts osm2pgsql libicu-dev pkg-config g++
    chromium
)
dpkg --status "${packages[@]}" >/dev/null 2>&1 && exit 0

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 --quiet --yes)
[ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
"${apt[@]}" update
"${apt[@]}" install --no-install-recommends "${packages[@]}"
