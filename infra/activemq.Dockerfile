# Apache's image runs as root, and writes its passwords into its own folder when it starts.
FROM apache/activemq-classic:6.1.7
RUN useradd --uid 10002 --create-home activemq && chown -R activemq: /opt/apache-activemq/
USER activemq
