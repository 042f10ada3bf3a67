# A Prefect server, one worker and an S3 server, for the region in ./regions/region.toml,
# whose store is s3://oceancast. Put OCEANCAST_REGION, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY
# and the providers' and webhooks' secrets in ./.env.
name: oceancast

x-oceancast: &oceancast
  build: { context: .., dockerfile: deployments/Dockerfile }
  restart: unless-stopped

services:
  server:
    <<: *oceancast
    command: prefect server start --host 0.0.0.0
    environment: { PREFECT_UI_API_URL: "http://127.0.0.1:4200/api" }
    ports: ["127.0.0.1:4200:4200"]
    volumes: ["prefect:/home/oceancast/.prefect"]
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:4200/api/health').raise_for_status()"]
      interval: 10s
      retries: 12

  s3:
    image: minio/minio:RELEASE.2025-01-20T14-49-07Z
    entrypoint: [sh, -c, "mkdir -p /data/oceancast && exec minio server /data"]
    environment:
      MINIO_ROOT_USER: ${AWS_ACCESS_KEY_ID:?}
      MINIO_ROOT_PASSWORD: ${AWS_SECRET_ACCESS_KEY:?}
      MINIO_UPDATE: "off"
      MINIO_BROWSER: "off"
    ports: ["127.0.0.1:9000:9000"]
    volumes: ["s3:/data"]
    restart: unless-stopped

  worker:
    <<: *oceancast
    command:
      - sh
      - -c
      - >-
        prefect work-pool create oceancast --type process --overwrite &&
        prefect --no-prompt deploy --all --prefect-file /deployments/prefect.yaml &&
        exec prefect worker start --pool oceancast --install-policy never
    env_file: .env
    environment:
      PREFECT_API_URL: http://server:4200/api
      AWS_ENDPOINT_URL: http://s3:9000
      AWS_DEFAULT_REGION: us-east-1
      OCEANCAST_CONFIG: /regions/region.toml
      OCEANCAST_POOL: oceancast
      OCEANCAST_TRAINING_POOL: oceancast
    volumes: ["./regions:/regions:ro"]
    depends_on:
      server: { condition: service_healthy }
      s3: { condition: service_started }

volumes:
  prefect:
  s3:
