# The image of each of the shop's services. They share every layer, and differ only in the working folder.
ARG SHOP_BASE_IMAGE=python:3.13-slim
FROM $SHOP_BASE_IMAGE
COPY requirements.txt /shop/
RUN python3 -c 'import boto3' 2>/dev/null || pip install --no-cache-dir --requirement /shop/requirements.txt
COPY . /shop
ENV LISTEN_HOST=0.0.0.0
ARG SERVICE
WORKDIR /shop/$SERVICE
