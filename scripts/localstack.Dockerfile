# A stand-in for localstack/localstack, built by `localstack.sh image`. It has the same port and init folders.
FROM envclone-test/python
ARG PREFIX
ARG SERVICES
RUN mkdir -p /usr/local/bin /etc/localstack/init /var/lib/localstack /usr/lib/localstack \
    && printf '#!/bin/sh\nexec aws --endpoint-url http://localhost:4566 "$@"\n' > /usr/local/bin/awslocal \
    && chmod +x /usr/local/bin/awslocal
ENV PATH=$PREFIX/bin:$PATH SERVICES=$SERVICES GATEWAY_SERVER=hypercorn GATEWAY_LISTEN=0.0.0.0:4566 \
    DISABLE_EVENTS=1 DNS_ADDRESS=0 SKIP_SSL_CERT_DOWNLOAD=1 RES_OPTIONS=attempts:0 DOCKER_CMD=false \
    OVERRIDE_IN_DOCKER=1 AWS_EC2_METADATA_DISABLED=true \
    AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test AWS_DEFAULT_REGION=us-east-1
EXPOSE 4566
CMD ["python", "-u", "-m", "localstack.runtime.main"]
# Last, since some storage drivers walk all its files again for each later step.
COPY env $PREFIX
