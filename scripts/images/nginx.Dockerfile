FROM scratch
ADD root.tar /
COPY nginx.conf /etc/nginx/
RUN echo nginx:x:101:101::/:/bin/sh >>/etc/passwd && echo nginx:x:101: >>/etc/group \
 && ln -s /dev/stdout /var/log/nginx/access.log && ln -s /dev/stderr /var/log/nginx/error.log \
 && echo 'server { listen 80; root /usr/share/nginx/html; }' >/etc/nginx/conf.d/default.conf
EXPOSE 80
STOPSIGNAL SIGQUIT
CMD ["nginx", "-g", "daemon off;"]
