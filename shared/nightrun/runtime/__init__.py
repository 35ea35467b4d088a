"""The I/O that services share: Kafka, PostgreSQL, logging and the runner that runs a core."""
