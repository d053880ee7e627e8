FROM python:3.14-slim
COPY requirements.txt mlflow.sh /opt/server/
RUN pip install --no-cache-dir -r /opt/server/requirements.txt \
    && useradd --create-home --uid 1000 mlflow \
    && install -d -o mlflow /data
USER 1000
# Within the container only. compose.yaml says which of the host's addresses leads here.
CMD ["bash", "/opt/server/mlflow.sh", "/data", "0.0.0.0", "5000"]
