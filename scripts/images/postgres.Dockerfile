FROM scratch
ADD root.tar /
COPY postgres-entrypoint.sh /usr/local/bin/docker-entrypoint.sh
# The links replace Debian's wrappers, which need Perl.
RUN echo postgres:x:999:999::/var/lib/postgresql:/bin/sh >>/etc/passwd && echo postgres:x:999: >>/etc/group \
 && for folder in /var/lib/postgresql /var/lib/postgresql/data /run/postgresql; do \
      mkdir -p $folder && chown postgres: $folder && chmod 1777 $folder; \
    done \
 && mkdir /docker-entrypoint-initdb.d \
 && ln -sf /usr/lib/postgresql/*/bin/* /usr/bin \
 && echo "listen_addresses = '*'" | tee -a /usr/share/postgresql/*/postgresql.conf.sample \
 && chmod +x /usr/local/bin/*
ENV LANG=C.UTF-8 PGDATA=/var/lib/postgresql/data
VOLUME /var/lib/postgresql/data
EXPOSE 5432
STOPSIGNAL SIGINT
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["postgres"]
