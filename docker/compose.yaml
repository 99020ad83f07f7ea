# Set DATABASE_PASSWORD, BROKER_PASSWORD and ODOGRAPH_API_KEY, each to `openssl rand -hex 24`. Then:
#   docker compose -f docker/compose.yaml up --build --scale worker=2
name: odograph

x-odograph: &odograph
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: &settings
    ODOGRAPH_DATABASE_URL: postgresql://odograph:${DATABASE_PASSWORD:?set it}@postgis/odograph
    ODOGRAPH_BROKER_URL: redis://:${BROKER_PASSWORD:?set it}@valkey/0
    # Each of these is passed on if it is set in your shell or in docker/.env.
    ODOGRAPH_MAX_UPLOAD_BYTES:
    ODOGRAPH_MAX_JSON_BYTES:
    ODOGRAPH_MAX_REQUESTS_PER_S:
    ODOGRAPH_MAX_WAITING_JOBS:
    ODOGRAPH_WEBHOOK_NETWORKS:
    ODOGRAPH_SMTP_HOST:
    ODOGRAPH_SMTP_PORT:
    ODOGRAPH_SMTP_SECURITY:
    ODOGRAPH_SMTP_USER:
    ODOGRAPH_SMTP_PASSWORD:
    ODOGRAPH_SMTP_SENDER:
    ODOGRAPH_FETCH_ROADS:
    ODOGRAPH_OVERPASS_URL:
    ODOGRAPH_NOMINATIM_URL:
    ODOGRAPH_GEOFABRIK_URL:
    ODOGRAPH_CITY_KM2:
    ODOGRAPH_MAX_FETCH_BYTES:
    ODOGRAPH_FETCH_PAUSE_S:
    ODOGRAPH_IMPLICIT_LIMITS:
    ODOGRAPH_BASEMAP_URL:
    ODOGRAPH_BASEMAP_CREDIT:

x-after-migration: &after-migration
  migrate:
    condition: service_completed_successfully
  valkey:
    condition: service_healthy

services:
  postgis:
    build:
      context: postgis
    restart: unless-stopped
    shm_size: 1gb
    command:
      - postgres
      - --shared_buffers=512MB
      - --work_mem=32MB
      - --max_wal_size=2GB
      - --wal_buffers=64MB
      - --max_connections=200
      - --max_locks_per_transaction=256
      - --random_page_cost=1.1
      # Statements and their details hold positions.
      - --log_min_error_statement=panic
      - --log_error_verbosity=terse
    environment:
      POSTGRES_USER: odograph
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?set it}
    volumes:
      - database:/var/lib/postgresql
    healthcheck:
      # Over TCP, since the image first starts a server that listens on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=odograph]
      interval: 5s
      start_period: 2m

  valkey:
    image: valkey/valkey:9
    restart: unless-stopped
    command: [valkey-server, --save, "", --requirepass, "${BROKER_PASSWORD:?set it}"]
    environment:
      REDISCLI_AUTH: ${BROKER_PASSWORD:?set it}
    healthcheck:
      test: [CMD-SHELL, "valkey-cli ping | grep -q PONG"]
      interval: 5s

  migrate:
    <<: *odograph
    command: [migrate]
    depends_on:
      postgis:
        condition: service_healthy

  api:
    <<: *odograph
    restart: unless-stopped
    depends_on: *after-migration
    environment:
      <<: *settings
      ODOGRAPH_API_KEY: ${ODOGRAPH_API_KEY:?set it}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - api-cache:/home/odograph/.cache
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 15s
      start_period: 10m

  worker:
    <<: *odograph
    restart: unless-stopped
    command: [worker]
    depends_on: *after-migration
    stop_grace_period: 1m
    volumes:
      - worker-cache:/home/odograph/.cache
    healthcheck:
      test: [CMD, odograph, doctor]
      interval: 1m
      timeout: 30s
      start_period: 10m

volumes:
  database:
  api-cache:
  worker-cache:
