"""The workloads, plan and report of `run.py`."""
