#!/usr/bin/env bash
# MLflow with sign-in, on the PostgreSQL that PGHOST names. serve.sh and compose.yaml both run this.
# Usage: mlflow.sh DIR HOST PORT
set -euo pipefail
folder=$1 host=$2 port=$3
python=${PYTHON:-python3}

# The driver reads the host and any password from PGHOST and PGPASSWORD.
database=postgresql+psycopg2://mlflow@/mlflow

# A team shares an experiment per data set, so every member may write to it. Without the cache,
# each request would hash its password again.
cat >"$folder/auth.ini" <<INI
[mlflow]
database_uri = $database
admin_username = admin
default_permission = ${MLFLOW_DEFAULT_PERMISSION:-EDIT}
auth_cache_ttl_seconds = 60
INI

MLFLOW_FLASK_SERVER_SECRET_KEY=$("$python" -c 'import secrets; print(secrets.token_hex(32))')
export MLFLOW_FLASK_SERVER_SECRET_KEY MLFLOW_AUTH_CONFIG_PATH=$folder/auth.ini
export MLFLOW_DISABLE_TELEMETRY=true DO_NOT_TRACK=1 MLFLOW_MODEL_CATALOG_URI=
export MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false
# MLflow's Assistant would run commands on this host for any member who comes through an SSH
# tunnel. It is held to a Docker sandbox, and the server gets no Docker.
export MLFLOW_ENABLE_ASSISTANT_SANDBOX=true DOCKER_HOST=disabled://

cd "$folder"
# A newer MLflow refuses an older schema. PostgreSQL makes the change whole or not at all.
"$python" -m mlflow db upgrade "$database"
exec "$python" -m mlflow server --app-name basic-auth --host "$host" --port "$port" \
  --workers "${MLFLOW_WORKERS:-2}" --backend-store-uri "$database" \
  --artifacts-destination "${MLFLOW_ARTIFACTS_DESTINATION:-$folder/artifacts}" \
  --uvicorn-opts '--log-level warning'
