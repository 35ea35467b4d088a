"""A shop's JS7 export, with every kind of object and instruction. Its jobs write a line each to `DIR/log`."""

from formats.js7 import WEEKDAYS, assigned, attempt, block, lock, run, schedule, shell, when, zipped

DATE_OF_ORDER = "replaceAll($js7OrderId, '^#([0-9]{4}-[0-9]{2}-[0-9]{2})#.*$', '$1')"
ALL_DAY = {"periods": [{"TYPE": "DailyPeriod", "secondOfDay": 0, "duration": 86_400}]}
EVER = {"periods": [{"TYPE": "AlwaysPeriod"}]}
NEW_YEAR_2000 = {"periods": [{"TYPE": "SpecificDatePeriod", "secondsSinceLocalEpoch": 946_684_800, "duration": 60}]}


def says(words, env=None, then="", **more):
    script = f'#!/bin/sh\n##!include say --replace="WORDS","{words}"\n{then}'
    return shell(script, {"env": env or {}}, parallelism=5, **more)


def branch(name, *instructions, **result):
    return {"id": name, "workflow": block(*instructions) | {"result": result}}


def closing(nap):
    instructions = [
        {"TYPE": "Segment", "block": block(lock("shop-till", run("count")))},
        {"TYPE": "ForkList", "children": "stores", "childToId": "name", "workflow": block(run("store"))},
        {
            "TYPE": "Fork",
            "branches": [branch("a", run("cash"), sum="[1, {n: 2}](1).n * 21"), branch("b", run("cards"))],
        },
        attempt({"TYPE": "Fail", "message": "'short'", "namedValues": {"gap": "3"}}, run("explain")),
        {"TYPE": "Options", "stopOnFailure": True, "block": block(run("millennium"))},
        {"TYPE": "Sleep", "duration": str(nap)},
        {"TYPE": "PostNotices", "noticeBoardNames": ["shop-closed", "shop-counted"]},
        when(
            "$region matches 'no(r|u)th'",
            {"TYPE": "AddOrder", "workflowName": "shop-archive", "arguments": {"sum": "$sum"}},
            {"TYPE": "Finish", "unsuccessful": True},
        ),
    ]
    parameters = {
        "region": {"type": "String", "default": "south"},
        "stores": {"type": "List", "listParameters": {"name": {"type": "String"}}},
        "year": {"final": "substring(now(format='yyyy'), 0, 2)"},
    }
    jobs = {
        "count": says(
            "$REGION $YEAR $JS7_WORKFLOW_NAME", {"REGION": "$region", "YEAR": "$year"}, failOnErrWritten=True
        ),
        "store": says("$NAME", {"NAME": "$name"}),
        "cash": says("$WHERE", {"WHERE": "env('NO_SUCH_SHOP', '$x \"y\"') ++ env('NIGHTRUN_JOB')"}),
        "cards": {"executable": {"TYPE": "PathExecutable", "path": "/bin/true"}},
        "explain": says("$GAP", {"GAP": "$gap"}, admissionTimeScheme=ALL_DAY, killAtEndOfAdmissionPeriod=True),
        "millennium": says("never", admissionTimeScheme=NEW_YEAR_2000, skipIfNoAdmissionForOrderDay=True),
    }
    return block(*instructions) | {"jobs": jobs, "orderPreparation": {"parameters": parameters}}


def report(nap):
    repeat = {"admissionTimeScheme": EVER, "repeat": {"TYPE": "Continuous", "pause": nap}}
    passes = block(run("poll"), when("$returnCode == 1", {"TYPE": "Break"}, run("mark")))
    instructions = [
        {"TYPE": "ExpectNotices", "noticeBoardNames": "'shop-counted'"},
        {"TYPE": "ConsumeNotices", "noticeBoardNames": "'shop-closed'", "subworkflow": block(run("print"))},
        {"TYPE": "Prompt", "question": "'Send it?'"},
        {"TYPE": "Cycle", "cycleWorkflow": passes, "schedule": {"schemes": [repeat]}},
    ]
    poll = says("once", then='test ! -e "$DIR/seen"', returnCodeMeaning={"success": [0, 1]})
    noisy = shell("echo oops >&2", failOnErrWritten=True)
    jobs = {"print": says("out"), "poll": poll, "mark": shell('touch "$DIR/seen"')}
    return block(attempt(run("noisy"), run("excuse")), *instructions) | {
        "jobs": jobs | {"noisy": noisy, "excuse": says("noise")}
    }


ARCHIVE = """
instructions:
- {TYPE: Execute.Named, jobName: keep}
jobs:
  keep:
    jobResourceNames: [shop-paths]
    executable:
      TYPE: CommandLineExecutable
      command: sh -c 'echo "keep $0" >> "$DIR/log"' "sum=$sum;*"
"""


def export(folder, closes_at, reports_at, nap, days=WEEKDAYS, restriction=None):
    shared = {"jobResourceNames": ["shop-paths"], "timeZone": "Etc/UTC", "version": "1.6.0"}
    stores = {"orderName": "north", "variables": {"region": "north", "stores": [{"name": "A 1"}, {"name": "B"}]}}
    holidays = {"nonWorkingDayCalendars": [{"calendarName": "shop-holidays"}]}
    board = {"postOrderToNoticeId": DATE_OF_ORDER, "expectOrderToNoticeId": DATE_OF_ORDER}
    intake = block(run("take")) | {"jobs": {"take": says("${FILE##*/}", {"FILE": "$file"}, 'rm "$FILE"')}}
    return zipped(
        {
            "meta_inf": {"vInventorySchema": "1.6.0"},
            "shop/shop-closing.workflow.json": closing(nap) | shared,
            "shop/shop-report.workflow.json": report(nap) | shared,
            "shop/shop-intake.workflow.json": intake | shared,
            "shop/shop-archive.workflow.yaml": ARCHIVE,
            "shop/evening.schedule.json": schedule(
                "shop-closing", assigned("shop-days", closes_at), orderParameterisations=[stores], **holidays
            ),
            "shop/weekly.schedule.json": schedule(
                "shop-report", assigned("shop-days", reports_at, includes=restriction), **holidays
            ),
            "shop/drop.fileordersource.json": {
                "workflowName": "shop-intake",
                "directoryExpr": f"'{folder}/in'",
                "pattern": r".*\.csv",
            },
            "shop-days.calendar.json": days,
            "shop-holidays.calendar.json": {"includes": {"dates": ["2028-05-10", "2099-01-01"]}},
            "shop-till.lock.json": {"limit": 1},
            "shop-closed.noticeboard.json": board | {"endOfLife": "$js7EpochMilli + 1 * 24 * 60 * 60 * 1000"},
            "shop-counted.noticeboard.json": {"boardType": "PLANNABLE"},
            "shop-paths.jobresource.json": {"arguments": {"dir": f"'{folder}'"}, "env": {"DIR": "$dir"}},
            "say.script.json": {"script": 'echo "$JS7_JOB_NAME WORDS" >> "$DIR/log"'},
        }
    )
