# One machine: Prefect on PostgreSQL, an S3 server, Dask, and a scheduled campaign.
# docs/operations.md says which variables to set. Every port is on loopback.
name: canalscan

x-canalscan: &canalscan
  image: canalscan:cpu
  build: { context: .., dockerfile: infra/Dockerfile, target: cpu }
  restart: unless-stopped

x-storage: &storage
  AWS_ENDPOINT_URL: http://s3:9000
  AWS_DEFAULT_REGION: us-east-1
  AWS_ACCESS_KEY_ID: ${S3_USER:?set S3_USER in infra/.env}
  AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD:?set S3_PASSWORD in infra/.env}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in infra/.env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, prefect]
      interval: 5s
      retries: 20

  prefect:
    <<: *canalscan
    command: prefect server start --host 0.0.0.0
    environment:
      PREFECT_SERVER_DATABASE_DRIVER: postgresql+asyncpg
      PREFECT_SERVER_DATABASE_HOST: postgres
      PREFECT_SERVER_DATABASE_NAME: prefect
      PREFECT_SERVER_DATABASE_USER: prefect
      PREFECT_SERVER_DATABASE_PASSWORD: ${POSTGRES_PASSWORD:?}
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/canalscan/ui # its default, in site-packages, is root's
      PREFECT_SERVER_UI_API_URL: http://127.0.0.1:4200/api
    ports: [127.0.0.1:4200:4200]
    depends_on: { postgres: { condition: service_healthy } }
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:4200/api/health').raise_for_status()"]
      interval: 5s
      retries: 60

  s3:
    image: canalscan-s3
    build:
      dockerfile_inline: |
        FROM mambaorg/micromamba:2
        RUN micromamba install --yes --name base --channel conda-forge minio-server && mkdir ~/objects
    restart: unless-stopped
    command: minio server /home/mambauser/objects --address :9000
    environment:
      MINIO_ROOT_USER: ${S3_USER:?}
      MINIO_ROOT_PASSWORD: ${S3_PASSWORD:?}
      MINIO_UPDATE: "off"
      MINIO_BROWSER: "off"
    ports: [127.0.0.1:9000:9000]
    volumes: [objects:/home/mambauser/objects]

  bucket:
    <<: *canalscan
    restart: on-failure
    command: [python, -c, "import s3fs; s3fs.S3FileSystem().makedirs('canal', exist_ok=True); s3fs.S3FileSystem().touch('canal/flights/.keep')"]
    environment: *storage
    depends_on: [s3]

  scheduler:
    <<: *canalscan
    command: dask scheduler --host 0.0.0.0 --no-dashboard
    environment:
      DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES: "0"

  worker:
    <<: *canalscan
    command: dask worker tcp://scheduler:8786 --nthreads 2 --memory-limit 0 --no-dashboard
    environment: *storage
    deploy: { replicas: "${WORKERS:-2}" }
    depends_on: [scheduler]

  gpu-worker:
    <<: *canalscan
    profiles: [gpu]
    image: canalscan:cuda
    build: { context: .., dockerfile: infra/Dockerfile, target: cuda }
    command: dask worker tcp://scheduler:8786 --nworkers 16 --nthreads 2 --memory-limit 0 --no-dashboard
    environment: *storage
    deploy:
      resources: { reservations: { devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }] } }
    depends_on: [scheduler]

  campaign:
    <<: *canalscan
    command:
      - canalscan
      - serve
      - s3://canal/flights
      - --out=s3://canal/store
      - --scheduler=tcp://scheduler:8786
      - --cron=${CRON:-0 2 * * *}
      - --timezone=${TIMEZONE:-UTC}
    environment:
      <<: *storage
      PREFECT_API_URL: http://prefect:4200/api
    depends_on:
      prefect: { condition: service_healthy }
      bucket: { condition: service_completed_successfully }
      scheduler: { condition: service_started }

volumes: { postgres: {}, objects: {} }
