FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/tpuyard && /opt/tpuyard/bin/pip install --no-cache-dir /source

FROM python:3.11-slim
COPY --from=build /opt/tpuyard /opt/tpuyard
RUN useradd --create-home --uid 10001 tpuyard && install -d -o tpuyard -m 700 /data
USER 10001
ENV PATH=/opt/tpuyard/bin:$PATH TPUYARD_DATA_DIR=/data
VOLUME /data
EXPOSE 8000
CMD ["tpuyard", "up", "--host", "0.0.0.0"]
