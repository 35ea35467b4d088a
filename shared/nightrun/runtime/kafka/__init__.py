"""A service's use of Kafka."""
