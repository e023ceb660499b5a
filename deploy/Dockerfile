# From the repository's root: docker build -f deploy/Dockerfile -t tabyard:0.1.0 .
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
ARG EXTRAS="cluster llm"
# true adds Lightpanda, which is under the AGPL.
ARG LITE=false
ENV UV_PROJECT_ENVIRONMENT=/opt/tabyard UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy UV_PYTHON_DOWNLOADS=never
RUN pip install --no-cache-dir uv==0.13.15
WORKDIR /source
COPY pyproject.toml uv.lock README.md LICENSE ./
COPY src src
RUN if [ "$LITE" = true ]; then EXTRAS="$EXTRAS lite"; fi \
    && uv sync --locked --no-dev --no-editable $(for extra in $EXTRAS; do echo "--extra=$extra"; done)

FROM ${BASE}
# libnss3-tools is for --ca-certificates.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        ca-certificates chromium-headless-shell fonts-liberation fonts-noto-cjk fonts-noto-color-emoji \
        fonts-noto-core libnss3-tools tini \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 tabyard \
    && useradd --uid 10001 --gid 10001 --home-dir /tmp --no-create-home --shell /usr/sbin/nologin tabyard \
    && install -d -o 10001 -g 10001 -m 700 /data
COPY --from=build /opt/tabyard /opt/tabyard
# bubblewrap cannot mount inside a container. Chromium's sandbox needs deploy/seccomp/tabyard-chromium.json.
ENV PATH=/opt/tabyard/bin:$PATH HOME=/tmp TABYARD_DATA_DIR=/data TABYARD_HOST=0.0.0.0 TABYARD_SANDBOX=chromium
ENV TABYARD_AUTO_INSTALL=false
USER 10001:10001
WORKDIR /data
EXPOSE 8765
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s CMD ["python", "-I", "-c", \
    "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.getenv('TABYARD_PORT', 8765))); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["tini", "--"]
CMD ["tabyard", "serve", "--http"]
