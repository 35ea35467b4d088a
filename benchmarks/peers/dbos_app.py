"""A DBOS application with one queue. Each job is a workflow, whose one step runs the shell."""

import os
import signal
import subprocess

from dbos import DBOS

QUEUE = "jobs"

DBOS(config={"name": "benchmark", "system_database_url": os.environ["DATABASE"], "enable_otlp": False})


@DBOS.step()
def shell(command):
    subprocess.run(command, shell=True, executable=os.environ["SHELL"], check=True)


@DBOS.workflow(name="job")
def job(command, successors):
    shell(command)
    if successors:
        DBOS.enqueue_workflow(QUEUE, job, command, successors - 1)
        DBOS.wake_queue(QUEUE)


DBOS.launch()
slots = int(os.environ["SLOTS"])
limit = {"global_concurrency": 1} if os.environ["SHAPE"] == "lock" else {"worker_concurrency": slots}
DBOS.register_queue(QUEUE, polling_interval_sec=0.01, on_conflict="always_update", **limit)
print("The queue is registered", flush=True)
signal.pause()
