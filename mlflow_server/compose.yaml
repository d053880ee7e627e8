# A team's MLflow server. Put the two passwords in the environment, or in a file .env here.
name: rarefind-mlflow

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_DB: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?there is no default, so choose one}
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [database]
    healthcheck:
      # Over TCP, since the first start briefly runs a server on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mlflow]
      interval: 5s
      retries: 20

  mlflow:
    build: .
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      PGHOST: postgres
      PGPASSWORD: ${POSTGRES_PASSWORD:?there is no default, so choose one}
      MLFLOW_AUTH_ADMIN_PASSWORD: ${MLFLOW_AUTH_ADMIN_PASSWORD:?there is no default, so choose 12 characters or more}
      # Passed on where they are set.
      MLFLOW_SERVER_ALLOWED_HOSTS:
      MLFLOW_SERVER_CORS_ALLOWED_ORIGINS:
      MLFLOW_DEFAULT_PERMISSION:
      MLFLOW_WORKERS:
    ports:
      - ${MLFLOW_HOST:-127.0.0.1}:${MLFLOW_PORT:-5000}:5000
    volumes:
      - artifacts:/data
    networks: [default, database]

volumes:
  postgres:
  artifacts:

networks:
  database:
    internal: true
