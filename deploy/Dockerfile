# From the top of the repository: docker build --file deploy/Dockerfile --tag dask-sk .
FROM python:3.12-slim AS build
ARG EXTRAS=dashboard,s3
COPY . /source
RUN python -m venv /opt/dask-sk && /opt/dask-sk/bin/pip install --no-cache-dir "/source[$EXTRAS]"

FROM python:3.12-slim
COPY --from=build /opt/dask-sk /opt/dask-sk
COPY deploy/dask.yaml /etc/dask/dask.yaml
RUN useradd --uid 1000 --user-group dask && install -d -o dask -g dask /work

# Caches go under /tmp, which any user can write, even where the rest is read-only.
ENV PATH=/opt/dask-sk/bin:$PATH HOME=/tmp NUMBA_CACHE_DIR=/tmp/numba
# With dask's own threshold, glibc maps and faults in every tile afresh.
ENV MALLOC_TRIM_THRESHOLD_=100663296 MALLOC_MMAP_THRESHOLD_=33554432

USER 1000:1000
WORKDIR /work
CMD ["dask-sk", "--help"]
