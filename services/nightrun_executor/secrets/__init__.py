"""Getting a try's secrets, and keeping them out of what leaves the agent."""
