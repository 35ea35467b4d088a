"""What another scheduler has done: to the jobs that move here, and to those that stay there."""
