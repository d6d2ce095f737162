ARG PYTHON_IMAGE=python:3.13-slim
FROM $PYTHON_IMAGE
ENV PYTHONUNBUFFERED=1
WORKDIR /app
# A base that has the library builds without a network.
RUN python -c 'import boto3' 2>/dev/null || pip install --no-cache-dir boto3
COPY . .
