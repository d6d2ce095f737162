#!/usr/bin/env bash
# LocalStack 4.14 from PyPI, for machines that cannot pull its image. It needs no token and no Docker.
#
#   localstack.sh install      installs it with micromamba, once, and prints where
#   localstack.sh run PORT DIR serves on 127.0.0.1:PORT until it is ended, with its files in DIR
#   localstack.sh image        makes envclone-test/localstack: the official image, or else a stand-in of that install
#
# DynamoDB, Kinesis and Lambda are off, since they download their back ends on first use.
set -euo pipefail

scripts=$(cd "$(dirname "$0")" && pwd)
# From: echo 'localstack-core[runtime]==4.14.0' | uv pip compile - --python-version 3.13 --no-header --no-annotate
pins=$scripts/localstack.lock
cache=${TESTBED_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/envclone-testbed}/localstack
prefix=$cache/env
services=s3,sqs,sns,ssm,secretsmanager,events,sts,iam,kms,logs,cloudwatch,cloudformation,apigateway,scheduler,ses

install() {
  cmp -s "$pins" "$prefix/.installed" && return
  mkdir -p "$cache"
  (
    flock 9
    cmp -s "$pins" "$prefix/.installed" && exit
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge python=3.13 uv
    "$prefix/bin/uv" pip install --quiet --python "$prefix/bin/python" --no-deps --requirement "$pins"
    cp "$pins" "$prefix/.installed"
  ) 9>"$cache/lock" >&2
}

# The empty environment keeps credentials, proxies and the Docker engine from it, and RES_OPTIONS turns DNS off.
run() {
  install
  mkdir -p "$2"
  cd "$2"
  exec env -i "HOME=$PWD" "FILESYSTEM_ROOT=$PWD" "PATH=$prefix/bin:/usr/bin:/bin" LANG=C.UTF-8 RES_OPTIONS=attempts:0 \
    AWS_EC2_METADATA_DISABLED=true "DOCKER_HOST=unix://$PWD/none" DOCKER_CMD=false DISABLE_EVENTS=1 DNS_ADDRESS=0 \
    SKIP_SSL_CERT_DOWNLOAD=1 GATEWAY_SERVER=hypercorn "GATEWAY_LISTEN=127.0.0.1:$1" "LOCALSTACK_HOST=127.0.0.1:$1" \
    SQS_ENDPOINT_STRATEGY=dynamic "SERVICES=$services" python -u -m localstack.runtime.main
}

image() {
  local name=envclone-test/localstack official=localstack/localstack:4.14.0
  docker image inspect $name >/dev/null 2>&1 && return
  if docker image inspect $official >/dev/null 2>&1 || docker pull --quiet $official >/dev/null 2>&1; then
    docker tag $official $name
    return
  fi
  install
  "$scripts/make-images.sh" python
  # The install holds absolute paths, so it goes to the same place in the image.
  tar --create --directory "$cache" env --directory "$scripts" localstack.Dockerfile |
    docker build --quiet --tag $name --file localstack.Dockerfile \
      --build-arg "PREFIX=$prefix" --build-arg "SERVICES=$services" - >/dev/null
}

case ${1:-}:$# in
  install:1) install && echo "$prefix" ;;
  run:3) run "$2" "$3" ;;
  image:1) image ;;
  *) echo "usage: localstack.sh install | run PORT DIR | image" >&2 && exit 2 ;;
esac
