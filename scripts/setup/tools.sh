# Sourced by bash, from the repository's root. Installs into .tools/ the Lua linter and the programs that some tests
# are skipped without, and sets the variables by which they find them.

# Takes a folder's name under .tools/, then the packages that it is to hold.
from_conda_forge() {
  local prefix="$PWD/.tools/$1"
  shift
  [[ "$(cat "$prefix/installed" 2>/dev/null)" == "$*" ]] && return
  rm -rf "$prefix"
  "$conda" create --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" >/dev/null &&
    echo "$*" >"$prefix/installed"
}

if conda=$(command -v micromamba || command -v conda); then
  from_conda_forge deploy kubernetes-helm docker-compose
  # The two servers' packages conflict. Neither goes on the PATH, which would change the Redis of every other test.
  from_conda_forge valkey valkey-server
  from_conda_forge redis8 redis-server=8
  from_conda_forge seaweedfs seaweedfs
  export PURSER_TEST_SEAWEEDFS="$PWD/.tools/seaweedfs/bin/weed"
  export PATH="$PWD/.tools/deploy/bin:$PATH"
  export PURSER_TEST_VALKEY="$PWD/.tools/valkey/bin/valkey-server"
  export PURSER_TEST_REDIS8="$PWD/.tools/redis8/bin/redis-server"
else
  echo "purser: Found neither micromamba nor conda. Tests that need Helm, Compose, Valkey, Redis 8 or SeaweedFS may be skipped." >&2
fi

# Takes a folder's name under .tools/, then Debian packages. They are unpacked there, which needs no root and starts no server.
from_debian() {
  local prefix="$PWD/.tools/$1"
  shift
  [[ -f "$prefix/installed" ]] && return
  rm -rf "$prefix"
  mkdir -p "$prefix/work/lists/partial"
  (
    cd "$prefix/work" || exit
    apt=(apt-get -qq -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD")
    "${apt[@]}" update && "${apt[@]}" download "$@" || exit
    for package in ./*.deb; do dpkg-deb --extract "$package" .. || exit; done
  ) && rm -rf "$prefix/work" && echo "$*" >"$prefix/installed"
}

# conda-forge has neither of these.
if ! command -v promtool >/dev/null && command -v apt-get >/dev/null; then
  # Later releases give it a package of its own.
  from_debian promtool promtool 2>/dev/null || from_debian promtool prometheus
  export PATH="$PWD/.tools/promtool/usr/bin:$PATH"
fi

if ! command -v luacheck >/dev/null && command -v apt-get >/dev/null; then
  from_debian luacheck lua5.1 lua-check lua-argparse lua-filesystem
  usr="$PWD/.tools/luacheck/usr"
  mkdir -p .tools/luacheck/bin
  printf '#!/usr/bin/env bash\nLUA_PATH=%q LUA_CPATH=%q exec %q %q "$@"\n' \
    "$usr/share/lua/5.1/?.lua;$usr/share/lua/5.1/?/init.lua" "$(echo "$usr"/lib/*/lua/5.1)/?.so" \
    "$usr/bin/lua5.1" "$usr/bin/luacheck" >.tools/luacheck/bin/luacheck
  chmod +x .tools/luacheck/bin/luacheck
  export PATH="$PWD/.tools/luacheck/bin:$PATH"
fi

# Commands in a sandbox see only the system's own folders, so these must be installed, and not only unpacked.
if ! (PATH=/usr/local/bin:/usr/bin:/bin && hash bwrap socat rg python3 ps 2>/dev/null && [[ -d /etc/ssl/certs ]]); then
  for_sandbox=(bubblewrap socat ripgrep python3 procps ca-certificates)
  as_root=()
  [[ $EUID == 0 ]] || as_root=(sudo --non-interactive)
  # One source that cannot be reached fails the update, though the others may have all that is needed.
  "${as_root[@]}" apt-get -qq update || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${for_sandbox[@]}" >/dev/null ||
    echo "purser: Could not install ${for_sandbox[*]}. Without them the sandbox's tests are skipped, or fail if CI is set." >&2
fi

# Chromium needs too many libraries to be only unpacked, so it is installed, and only where that needs no password.
if ! command -v chromium chromium-browser google-chrome >/dev/null; then
  if [[ $EUID == 0 ]] && command -v apt-get >/dev/null; then
    apt-get -qq update
    DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends chromium fonts-liberation >/dev/null
  else
    echo "purser: Found no Chromium, so the dashboard's browser tests will be skipped. Install it to run them." >&2
  fi
fi
