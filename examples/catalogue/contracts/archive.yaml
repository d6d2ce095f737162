# Keeps each document twice: on its disk and in a bucket.
service: archive
source: services
run:
  command: ["${self.python}", archive.py]
  build: services
  build_args: {PYTHON_IMAGE: }
  env:
    HOST: "${self.api.host}"
    DATA: "${self.data}"
    # The protections. 0 switches one off.
    VERIFY_CHECKSUMS: 1
    ACCEPT_ONE_COPY: 1
    CATCH_UP: 1
provides:
  api: {protocol: http, ready: /health}
  backup: {aws: "s3:bucket", env: BUCKET}
