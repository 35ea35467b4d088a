# Stands in for the image of Python, with Debian's own.
FROM localhost/debian-stand-in
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python-is-python3 python3-pip \
    && rm -rf /var/lib/apt/lists/* /usr/lib/python3*/EXTERNALLY-MANAGED
# Whatever keeps this host from a registry may also stand between it and the packages.
ENV LANG=C.UTF-8 PIP_CERT=/etc/host-authorities.pem REQUESTS_CA_BUNDLE=/etc/host-authorities.pem
