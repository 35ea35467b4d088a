"""Pictures of boxes, chains and a job's neighbourhood."""
