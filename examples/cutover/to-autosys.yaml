# Gives AutoSys the results that its remaining jobs wait for.
channels:
  autosys:
    command:
      run: |
        case $NIGHTRUN_REASON in succeeded) status=SUCCESS ;; terminated) status=TERMINATED ;; *) status=FAILURE ;; esac
        "$SENDEVENT" -E CHANGE_STATUS -J "$NIGHTRUN_JOB" -s "$status"
      env: {SENDEVENT: ./autosys/bin/sendevent}
notify:
  - when: "job IN ('eod') AND reason IN ('succeeded', 'failed', 'timeout', 'lost', 'terminated')"
    to: [autosys]
