# The separate parts on PostgreSQL and Redis, against the emulator. See docs/operations.md.
name: tpuyard

x-part: &part
  build: .
  restart: unless-stopped
  stop_grace_period: 40s # a call to Google may take 30
  env_file:
    - path: .env # any other TPUYARD_ setting
      required: false
  environment:
    TPUYARD_PROJECT: ${TPUYARD_PROJECT:-demo}
    TPUYARD_ADMIN_TOKEN: ${TPUYARD_ADMIN_TOKEN:?choose one, such as the output of openssl rand -hex 32}
    TPUYARD_DATABASE_URL: postgresql://tpuyard@postgres:5432/tpuyard
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?choose one, such as the output of openssl rand -hex 32}
    TPUYARD_REDIS_URL: redis://redis:6379/0
    TPU_EMULATOR_HOST: emulator:8470
    TPU_EMULATOR_REST_HOST: emulator:8471
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_started

services:
  web:
    <<: *part
    command: tpuyard web --host 0.0.0.0 --port 8000
    ports:
      - 127.0.0.1:8000:8000 # for a TLS proxy on this machine
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]

  worker:
    <<: *part
    command: tpuyard worker

  scheduler:
    <<: *part
    command: tpuyard scheduler

  migrate:
    <<: *part
    command: tpuyard migrate
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  emulator:
    build: .
    restart: unless-stopped
    command: tpuyard emulator --host 0.0.0.0 --port 8470 --rest-port 8471 --state-file /data/emulator.db
    volumes:
      - emulator:/data

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: tpuyard
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the image's first-start server does not listen on.
      test: pg_isready --host 127.0.0.1 --username tpuyard
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""] # it holds nothing that the database lacks

volumes:
  emulator:
  postgres:
