#!/usr/bin/env bash
# A team's MLflow server without Docker: PostgreSQL, artifacts and sign-in, all kept in one folder.
set -euo pipefail

usage="Usage: serve.sh DIR [--host ADDRESS] [--port N]
The first start needs a password for the user 'admin' in MLFLOW_AUTH_ADMIN_PASSWORD.
The server listens on 127.0.0.1:5000 unless told otherwise. Ctrl-C stops it."

refuse() {
  echo "serve.sh: $*" >&2
  exit 2
}

folder='' host=127.0.0.1 port=5000
while (($#)); do
  case $1 in
    --host) host=${2:?$usage} && shift ;;
    --port) port=${2:?$usage} && shift ;;
    -h | --help) echo "$usage" && exit ;;
    -*) refuse "Unknown flag $1. $usage" ;;
    *) [[ -z $folder ]] || refuse "Give one folder. $usage" && folder=$1 ;;
  esac
  shift
done
[[ -n $folder ]] || refuse "$usage"
[[ $folder == /* ]] || folder=$PWD/$folder
here=$(cd "$(dirname "$0")" && pwd)

password=${MLFLOW_AUTH_ADMIN_PASSWORD:-}
if [[ ! -e $folder/auth.ini ]] && ((${#password} < 12)); then
  refuse "There is no default password. Set MLFLOW_AUTH_ADMIN_PASSWORD to 12 characters or more."
fi

PYTHON=$(command -v "${PYTHON:-python3}") || refuse "There is no Python. Name one in PYTHON."
[[ $PYTHON == /* ]] || PYTHON=$PWD/$PYTHON
export PYTHON
problem=$("$PYTHON" - "$host" "$port" "$here" <<'PY'
import importlib.util, socket, sys

host, port, here = sys.argv[1:]
if not all(map(importlib.util.find_spec, ("mlflow", "flask_wtf", "psycopg2"))):
    print(f"Install what the server needs: {sys.executable} -m pip install -r {here}/requirements.txt")
else:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, int(port)), family=family).close()
    except (OSError, ValueError, OverflowError) as error:
        print(f"Cannot listen on {host}:{port}: {error}")
PY
)
[[ -z $problem ]] || refuse "$problem"

# Debian and Red Hat keep the server's programs off the PATH, in a folder per version.
version=$(cat "$folder/postgres/PG_VERSION" 2>/dev/null || true)
PATH=/usr/lib/postgresql/$version/bin:/usr/pgsql-$version/bin:$PATH
PATH+=:$(printf '%s\n' /usr/lib/postgresql/*/bin /usr/pgsql-*/bin | sort -rV | paste -sd: -)
command -v initdb >/dev/null || refuse "PostgreSQL's initdb is not on the PATH. Install PostgreSQL."

# PostgreSQL will not run as root.
as_owner() { "$@"; }
if ((EUID == 0)); then
  owner=$(id -un postgres 2>/dev/null || echo nobody)
  as_owner() { setpriv --reuid="$owner" --regid="$(id -g "$owner")" --clear-groups "$@"; }
fi

mkdir -p "$folder"
(umask 077 && mkdir -p "$folder/postgres" "$folder/artifacts")
# The database has no port and no password, only a socket in a folder that others cannot enter.
PGHOST=$(mktemp -d /tmp/mlflow-db.XXXXXX)
export PGHOST PGPORT=5432 PGUSER=mlflow
started='' server=''
finish() {
  trap '' INT TERM
  if [[ -n $server ]]; then kill "$server" 2>/dev/null && wait "$server" || true; fi
  if [[ -n $started ]]; then as_owner pg_ctl stop -s -D "$folder/postgres" -m fast || true; fi
  rm -rf "$PGHOST"
}
trap finish EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP

cd /
if ((EUID == 0)); then
  chown "$owner" "$folder/postgres" "$PGHOST"
  as_owner test -w "$folder/postgres" ||
    refuse "The user $owner cannot reach $folder. Choose another, such as /srv/mlflow."
fi
if [[ -z $version ]]; then
  as_owner initdb -D "$folder/postgres" -U mlflow -E UTF8 --no-locale \
    --auth-local=trust --auth-host=reject >/dev/null
fi
if as_owner pg_ctl status -D "$folder/postgres" >/dev/null; then
  refuse "A database already runs in $folder. If its script was killed, stop it with:" \
    "kill -INT $(head -1 "$folder/postgres/postmaster.pid")"
fi
started=yes
as_owner pg_ctl start -s -D "$folder/postgres" -l "$folder/postgres/server.log" \
  -o "-c listen_addresses='' -k $PGHOST"
psql -Xd mlflow -c '' 2>/dev/null || createdb mlflow

echo "MLflow will be at http://$host:$port in a moment. Sign in as admin."
bash "$here/mlflow.sh" "$folder" "$host" "$port" &
server=$!
wait "$server"
