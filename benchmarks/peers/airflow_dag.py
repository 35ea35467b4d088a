"""An Airflow DAG. Each workload has a copy, named for its shape and size, as a task parses its whole file."""

import os
import re
from pathlib import Path

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, chain

name = Path(__file__).stem
shape, jobs = re.fullmatch(r"([a-z]+)([0-9]+)", name).groups()

with DAG(name, schedule=None):
    pool = "lock" if shape == "lock" else "default_pool"
    tasks = [
        BashOperator(task_id=f"job{number}", bash_command=os.environ["STAMP"], do_xcom_push=False, pool=pool)
        for number in range(int(jobs))
    ]
    if shape == "chain":
        chain(*tasks)
