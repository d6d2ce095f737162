name: notes

x-app: &app
  build:
    context: ./app
    args:
      PYTHON_IMAGE: ${PYTHON_IMAGE:-python:3.13-slim}
  restart: unless-stopped
  environment:
    DATABASE_URL: postgresql://${POSTGRES_USER}:${POSTGRES_PASSWORD}@db:5432/${POSTGRES_DB}
    REDIS_URL: redis://cache:6379/0
  volumes:
    - ./app:/app
  depends_on:
    migrate:
      condition: service_completed_successfully
    cache:
      condition: service_healthy

services:
  nginx:
    image: ${NGINX_IMAGE:-nginx:1.28}
    container_name: notes-nginx
    ports:
      - "${HTTP_PORT}:80"
    volumes:
      - ./nginx/default.conf:/etc/nginx/conf.d/default.conf:ro
    networks: [front]
    depends_on:
      web:
        condition: service_healthy

  web:
    <<: *app
    container_name: notes-web
    command: gunicorn --bind 0.0.0.0:8000 --threads 32 web:app
    expose: ["8000"]
    networks: [front, back]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
      interval: 10s
      timeout: 10s
      start_period: 1m

  worker:
    <<: *app
    container_name: notes-worker
    command: python worker.py
    init: true
    networks: [back]

  migrate:
    image: ${POSTGRES_IMAGE:-postgres:15}
    command: psql --set ON_ERROR_STOP=1 --file /migrations/001-notes.sql
    environment:
      PGHOST: db
      PGUSER: ${POSTGRES_USER}
      PGPASSWORD: ${POSTGRES_PASSWORD}
      PGDATABASE: ${POSTGRES_DB}
    volumes:
      - ./migrations:/migrations:ro
    networks: [back]
    depends_on:
      db:
        condition: service_healthy

  db:
    image: ${POSTGRES_IMAGE:-postgres:15}
    container_name: notes-db
    env_file: .env
    ports:
      - "127.0.0.1:5432:5432"
    volumes:
      - pgdata:/var/lib/postgresql/data
    networks: [back]
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username $$POSTGRES_USER --dbname $$POSTGRES_DB
      interval: 5s
      start_period: 2m

  cache:
    image: ${REDIS_IMAGE:-redis:7}
    container_name: notes-cache
    command: redis-server --appendonly yes
    ports:
      - "127.0.0.1:6379:6379"
    volumes:
      - ./data/redis:/data
    networks: [back]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
      start_period: 1m

networks:
  front:
  back:

volumes:
  pgdata:
