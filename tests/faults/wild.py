"""Random jobs with most of the keys that there are, and random commands for them."""

from random import Random

from nightrun.messages.commands import Command, parse_command
from nightrun.model.estate import Definitions
from nightrun.model.job import Job

NAMES = [f"j{number}" for number in range(7)]
VERBS = ["start", "force-start"] * 4 + ["hold", "off-hold", "kill"] * 2
VERBS += ["ice", "off-ice", "noexec", "off-noexec", "cancel", "set-status", "set", "unset"]
VERBS += ["order"] * 3 + ["suspend-order", "resume-order", "cancel-order", "resource", "resource"]
VERBS += ["rerun"] * 3 + ["pause", "resume", "resume"]
VERBS += ["set-priority", "signal", "alarm"]
VERBS += ["instance-status", "import-state"]
VERBS += ["backfill", "backfill", "resume-backfill", "cancel-backfill"]
STEPS = ["j7", "j8"]
PATTERN_VERBS = ("hold", "off-hold", "ice", "off-ice", "noexec", "off-noexec")


def a_job(random: Random, name: str, boxes: list[str]) -> Job:
    """It names only earlier jobs, so that no estate runs for ever."""
    earlier = [other for other in NAMES if other < name]
    outer = [box for box in boxes if box in earlier]

    def a_condition(names: list[str]) -> str:
        tests = [f"{random.choice('sssfdtn')}({other}{random.choice(['', '', ',0'])})" for other in names]
        return random.choice([" & ", " | "]).join(
            random.sample([*tests, random.choice(['v(G) = "1"'] * 4 + ["s(far^PRD)"])], min(len(tests) + 1, 2))
        )

    sometimes = {
        "box": (0.75, random.choice(outer) if outer else None),
        "condition": (0.35, a_condition(earlier)),
        "schedule": (0.15, {"cron": "* * * * *", "missed": random.choice(["all", "latest", "skip"])}),
        "box_terminator": (0.2, True),
        "job_terminator": (0.3, True),
        "auto_hold": (0.05, True),
        "terminate_after": (0.15, 25),
    }
    if name in boxes:
        always = {"type": "box"}
        sometimes["retry"] = (0.3, {"tries": 2, "delay": 8})
        sometimes |= {"box_success": (0.2, a_condition(NAMES)), "box_failure": (0.1, a_condition(NAMES))}
        sometimes["queue"] = (0.3, "q")
    else:
        always = {"command": random.choice(["work"] * 5 + ["work $$G"])}
        retry = {"tries": 3, "delay": random.choice([0, 8]), "wait_in_queue": random.random() < 0.5}
        sometimes["retry"] = (0.4, retry | random.choice([{}, {"per_period": 2, "period": 30}]))
        sometimes |= {"locks": (0.3, ["db"]), "resources": (0.3, {"tape": 1}), "stop_on_error": (0.1, True)}
    if name in STEPS:
        always |= {"tasks": 2 if name == STEPS[0] else 1, "setback": {"tries": 2, "delay": 6}}
        del sometimes["box"], sometimes["condition"]
    return Job.model_validate(always | {key: v for key, (odds, v) in sometimes.items() if random.random() < odds})


def a_command(random: Random) -> Command:
    verb = random.choice(VERBS)
    fields = {"job": "j*" if verb in PATTERN_VERBS and random.random() < 0.1 else random.choice(NAMES + STEPS)}
    if verb == "set-status":
        fields["status"] = random.choice(["SUCCESS", "FAILURE", "INACTIVE"])
    if verb.endswith("order"):
        fields = {"chain": "flow", "order": random.choice("abc")}
    if verb == "rerun":
        fields = {"job": random.choice(NAMES[:2]), "from": random.choice(NAMES)}
    if verb.endswith("start") and random.random() < 0.2:
        fields["date"] = "2028-05-01"
    if verb == "backfill":
        fields |= {"from": "2028-05-01", "to": "2028-05-03", "every_day": random.random() < 0.8}
    if verb == "rerun" and random.random() < 0.4:
        fields["date"] = random.choice(["2028-05-01", "2028-05-08"])
    if verb == "start" and random.random() < 0.2:
        fields["at"] = f"2028-05-08 00:0{random.randrange(3)}:{random.randrange(60):02}"
    if verb in ("pause", "resume"):
        fields = {"skip": "j[135]"} if verb == "resume" else {}
    if verb == "instance-status":
        fields = {"instance": "PRD", "jobs": [{"job": "far", "status": random.choice(["SUCCESS", "RUNNING"])}]}
    if verb == "import-state":
        times = {"start": "2028-05-08T00:00:00Z", "end": f"2028-05-08T00:0{random.randrange(3)}:00Z"}
        statuses = ["SUCCESS", "FAILURE", "ON_HOLD", "ON_ICE", "INACTIVE"]
        fields = {"jobs": [{"job": name, "status": random.choice(statuses), **times} for name in NAMES]}
    if verb == "resource":
        fields = {"state": random.choice(["down", "up"]), "unit": random.choice(["d1", "d2"])}
    fields = {"set": {"name": "G", "value": random.choice("01")}, "unset": {"name": "G"}}.get(verb, fields)
    fields |= {"set-priority": {"priority": 70}, "signal": {"signals": ["CONT"]}, "alarm": {"text": "look"}}.get(
        verb, {}
    )
    fields["command"] = verb
    if verb in ("force-start", "kill", "set-status", "set") and random.random() < 0.15:
        at = f"2028-05-08 00:0{random.randrange(3)}:{random.randrange(60):02}"
        fields = {"command": "defer", "at": at, "action": fields}
    return parse_command({"id": "test"} | fields)[1]


def an_estate(random: Random, boxes: list[str]) -> Definitions:
    steps = {
        job: {"job": job, "on_error": random.choice(["continue", "suspend", "setback"]), "delay": random.choice([0, 4])}
        for job in STEPS
    }
    return Definitions(
        jobs={name: a_job(random, name, boxes) for name in NAMES + STEPS},
        chains={"flow": {"steps": steps, "max_orders": random.choice([None, 2])}},
        locks={"db": {}},
        queues={"q": {"limit": 1}},
        resources={"tape": {"units": ["d1", "d2"]}},
    )
