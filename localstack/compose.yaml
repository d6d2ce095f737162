# One LocalStack for all the clones of a machine or a CI job:
#
#   docker compose --file localstack/compose.yaml up --detach --wait
#   export ENVCLONE_CLOUD=http://127.0.0.1:4566
name: envclone-localstack
services:
  localstack:
    # 4.14 is the last release that needs no token.
    image: ${LOCALSTACK_IMAGE:-localstack/localstack:4.14.0}
    ports: ["127.0.0.1:${LOCALSTACK_PORT:-4566}:4566"]
    environment:
      LOCALSTACK_AUTH_TOKEN:
      # Queue URLs then name the address that their caller used, which is on its clone's hub.
      SQS_ENDPOINT_STRATEGY: dynamic
      DISABLE_EVENTS: "1"
      SKIP_SSL_CERT_DOWNLOAD: "1"
    volumes:
      - ./ci/ready.d:/etc/localstack/init/ready.d:ro
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - |
          import json, urllib.request
          stage = json.load(urllib.request.urlopen("http://localhost:4566/_localstack/init/ready"))
          assert stage["completed"] and all(script["state"] == "SUCCESSFUL" for script in stage["scripts"])
      interval: 2s
      timeout: 10s
      retries: 90
