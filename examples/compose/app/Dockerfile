ARG PYTHON_IMAGE=python:3.13-slim
FROM $PYTHON_IMAGE
ENV PYTHONUNBUFFERED=1
WORKDIR /app
COPY requirements.txt .
# A base that has the libraries builds without a network.
RUN python -c 'import flask, gunicorn, psycopg, redis' 2>/dev/null || pip install --no-cache-dir -r requirements.txt
COPY . .
