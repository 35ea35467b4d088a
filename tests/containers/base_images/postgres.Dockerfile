# Stands in for the image of PostgreSQL, with Debian's own.
FROM localhost/debian-stand-in
RUN mkdir /etc/postgresql-common \
    && echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.conf \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends postgresql \
    && rm -rf /var/lib/apt/lists/* \
    && ln -s /usr/lib/postgresql/*/bin/* /usr/local/bin \
    && install -d -o postgres -g postgres -m 700 /var/lib/postgresql/data
COPY postgres.sh /
ENV PGDATA=/var/lib/postgresql/data
STOPSIGNAL SIGINT
CMD ["bash", "/postgres.sh"]
