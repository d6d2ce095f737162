FROM scratch
ADD root.tar /
COPY redis-entrypoint.sh /usr/local/bin/docker-entrypoint.sh
# Unlike the official build, Debian's refuses remote clients. The wrapper also covers a command of the user's.
RUN echo redis:x:999:999::/data:/bin/sh >>/etc/passwd && echo redis:x:999: >>/etc/group \
 && mkdir /data && chown redis: /data \
 && printf '#!/bin/sh\nexec /usr/bin/redis-server "$@" --protected-mode no\n' >/usr/local/bin/redis-server \
 && chmod +x /usr/local/bin/*
WORKDIR /data
VOLUME /data
EXPOSE 6379
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["redis-server"]
