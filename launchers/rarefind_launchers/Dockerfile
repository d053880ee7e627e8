# The image for every pod of a `rarefind launch kuberay` job. Build it in a checkout:
#   docker build -f launchers/rarefind_launchers/Dockerfile -t IMAGE .
# For GANs and images, add: --build-arg EXTRAS='[deep]'
FROM python:3.14-slim

# GKE mounts the GPU's driver here.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64

# KubeRay's health checks call wget.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 wget \
    && rm -rf /var/lib/apt/lists/*

ARG EXTRAS=
COPY . /opt/rarefind
RUN pip install --no-cache-dir "/opt/rarefind${EXTRAS}"

RUN useradd --create-home --uid 1000 ray
USER 1000
WORKDIR /home/ray
