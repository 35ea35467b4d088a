"""What the agent, the services and the CLI must agree on about a job's process."""
