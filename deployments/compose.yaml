# A Prefect server, one worker and an S3 server, for the region in ./regions/region.toml, whose
# store is s3://oceancast. Put these in ./.env, with the providers' and endpoints' secrets:
#
#   OCEANCAST_REGION          `name` in the config
#   AWS_ACCESS_KEY_ID         and AWS_SECRET_ACCESS_KEY, of your choosing
#   PREFECT_API_AUTH_STRING   user:password, of your choosing
name: oceancast

x-oceancast: &oceancast
  build: { context: .., dockerfile: deployments/Dockerfile }
  restart: unless-stopped

services:
  server:
    <<: *oceancast
    command: prefect --no-prompt server start --host 0.0.0.0
    environment:
      PREFECT_UI_API_URL: /api
      PREFECT_SERVER_API_AUTH_STRING: &password ${PREFECT_API_AUTH_STRING:?}
      PREFECT_SERVER_CSRF_PROTECTION_ENABLED: "true"
      PREFECT_SERVER_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
    ports: ["127.0.0.1:4200:4200"]
    volumes: ["prefect:/home/oceancast/.prefect"]
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:4200/api/health').raise_for_status()"]
      interval: 10s
      retries: 12

  s3:
    image: pgsty/silo # it takes MinIO's settings, whose own images were withdrawn
    entrypoint: [sh, -c, "mkdir -p /data/oceancast && exec silo server /data"]
    environment:
      MINIO_ROOT_USER: &key ${AWS_ACCESS_KEY_ID:?}
      MINIO_ROOT_PASSWORD: &secret ${AWS_SECRET_ACCESS_KEY:?}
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
        exec prefect worker start --pool oceancast --limit 3 --install-policy never
    env_file: .env
    environment:
      # As the servers get them. From env_file alone they would differ when the shell sets them too.
      AWS_ACCESS_KEY_ID: *key
      AWS_SECRET_ACCESS_KEY: *secret
      PREFECT_API_AUTH_STRING: *password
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
