import asyncio
import base64
import json
import os
import subprocess
import uuid
from pathlib import Path

import psutil
from aiokafka import AIOKafkaConsumer, TopicPartition

from live.waiting import PATIENCE, until
from nightrun_infra.home.config import SERVICES_USER

CODE = '"; touch x; $(touch y)'

LEAKY = """
jobs:
  @prints:
    command: echo "out $KEY"; echo "err $KEY" >&2; echo "$KEY $FROM_UP" >@DIR/got; exit 1
    secrets: {KEY: {file: @DIR/key}, FROM_UP: {env: PYTEST_VERSION}}
  @hands_on:
    command: echo "PASSED=$KEY" >>"$NIGHTRUN_OUTPUT"
    secrets: {KEY: {file: @DIR/key}}
  @ordinary: {command: 'test -z "$PYTEST_VERSION"'}
  @nosy:
    command: exit 0
    secrets: {KEY: {file: 'CONFIG'}}
channels:
  @desk: {command: {run: '{ cat; env; echo "told $NIGHTRUN_JOB"; } >> @DIR/told'}}
notify:
  - {when: "job IN ('@prints', '@hands_on')", to: [@desk]}
"""

RELAY = """
jobs:
  @box: {type: box}
  @first:
    box: @box
    command: printf 'HANDED=%s\\n' "$GIVEN" >>"$NIGHTRUN_OUTPUT"
  @second:
    box: @box
    condition: s(@first)
    command: cd @DIR; printf '%s\\n' "$$@G" "$GIVEN" "$HANDED" >got; echo $$@G $GIVEN $HANDED
"""


async def every_topic(login):
    async with AIOKafkaConsumer(
        bootstrap_servers=login.bootstrap,
        security_protocol=login.security_protocol,
        sasl_mechanism=login.sasl_mechanism,
        sasl_plain_username=login.username,
        sasl_plain_password=login.password,
        auto_offset_reset="earliest",
        fetch_max_wait_ms=10,
    ) as consumer:
        partitions, found = [TopicPartition(topic, 0) for topic in await consumer.topics()], []
        consumer.assign(partitions)
        for partition, end in (await consumer.end_offsets(partitions)).items():
            while await consumer.position(partition) < end:
                found += (await consumer.getmany(partition, timeout_ms=1000)).get(partition, [])
    return found


def in_clear(record):
    whole = repr((record.key, record.headers)).encode() + (record.value or b"")
    if "log" in record.topic and b'"data"' in whole:
        whole += base64.urlsafe_b64decode(json.loads(record.value)["data"])
    return whole


def test_a_printed_secret_stays_on_the_agent(nightrun, jobs):
    value = uuid.uuid4().hex
    (jobs.folder / "key").write_text(value + "\n")
    told = jobs.folder / "told"
    told.touch()
    jobs.apply(LEAKY.replace("CONFIG", str(nightrun.home.config_file)))
    for job in (jobs.prints, jobs.hands_on, jobs.nosy, jobs.ordinary):
        nightrun.do("start", job)
        nightrun.wait(job, "SUCCESS" if job == jobs.ordinary else "FAILURE")
    assert (jobs.folder / "got").read_text() == f"{value} {os.environ['PYTEST_VERSION']}\n"
    assert nightrun.cli("logs", jobs.prints) == f"out {'*' * 32}\n"
    assert nightrun.cli("logs", jobs.prints, "--stderr") == f"err {'*' * 32}\n"
    until(told.read_text, lambda text: f"told {jobs.prints}" in text and f"told {jobs.hands_on}" in text)

    config = nightrun.home.config()
    pg_dump = Path(psutil.Process(nightrun.pids()["postgres"]).cmdline()[0]).with_name("pg_dump")
    dump = subprocess.run([pg_dump, config.database_url], capture_output=True, check=True, timeout=PATIENCE).stdout
    records = asyncio.run(asyncio.wait_for(every_topic(config.kafka_login(SERVICES_USER)), PATIENCE))
    topics = b"".join(map(in_clear, records))
    assert b"holds the secret KEY" in dump
    assert b"scheduler's own files" in topics
    assert b"err " + b"*" * 32 in topics
    files = [told, *nightrun.home.logs.glob("*.log*"), *nightrun.home.spools.glob("*/journal*")]
    places = {"dump": dump, "topics": topics} | {str(path): path.read_bytes() for path in files}
    spellings = (value.encode(), value.encode().hex().encode())
    assert [place for place, data in places.items() if any(each in data for each in spellings)] == []
    nightrun.cli("apply", jobs.write("jobs: {@prints: {command: exit 0}}"), "--prune")


def test_a_global_a_parameter_and_a_value_reach_the_next_member_as_text(nightrun, jobs):
    jobs.apply(RELAY)
    nightrun.do("set", name=jobs.G, value=CODE)
    nightrun.cli("start", jobs.box, "--param", f"GIVEN={CODE}", "--wait")
    assert (jobs.folder / "got").read_text().splitlines() == [CODE] * 3
    assert nightrun.cli("logs", jobs.second) == f"{CODE} {CODE} {CODE}\n"
    folders = (jobs.folder, Path.home(), nightrun.home.path)
    assert not [folder / name for folder in folders for name in "xy" if (folder / name).exists()]
