# The official image, with what the stand-in has besides: the libraries, and busybox for wget, nc and the like.
ARG OFFICIAL
FROM $OFFICIAL
COPY requirements.txt /tmp/
RUN pip install --no-cache-dir --requirement /tmp/requirements.txt \
 && apt-get update && apt-get install --yes --no-install-recommends busybox \
 && for applet in $(busybox --list); do command -v "$applet" || ln -s /bin/busybox "/usr/local/bin/$applet"; done \
 && python3 -m compileall -q -x site-packages /usr/local/lib
