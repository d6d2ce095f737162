FROM scratch
ADD root.tar /
# Without the compiled files, every container would make them again.
RUN ln -s python3 /usr/bin/python \
 && ln -s /usr/local/lib/python3*/dist-packages/bin/* /usr/local/bin \
 && sed -i '1s|^#!.*|#!/usr/bin/python3|' /usr/local/lib/python3*/dist-packages/bin/* \
 && python3 -m compileall -q /usr/lib/python3.* /usr/local/lib \
 && python3 -c 'import boto3, flask, gunicorn, psycopg, redis'
ENV LANG=C.UTF-8
CMD ["python3"]
