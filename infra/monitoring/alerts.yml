# Of the scheduler itself, and one of deadlines. Which job has failed or is late is the notifier's to tell.
groups:
  - name: nightrun
    rules:
      - alert: NightrunDown
        expr: max by (job) (up{job="nightrun"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No gateway gives metrics: the gateways or PostgreSQL are down, or the token was revoked."

      - alert: NightrunGatewayDown
        expr: up{job="nightrun"} == 0 and on (job) max by (job) (up) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The gateway {{ $labels.instance }} does not answer, though another does."

      - alert: NightrunServiceDown
        expr: max without (instance) (nightrun_service_active) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No instance of {{ $labels.service }} is active."

      - alert: NightrunLinkStuck
        expr: |
          max without (instance) (
            nightrun_link_unacknowledged > 0
            and nightrun_link_sent_total - nightrun_link_unacknowledged < nightrun_link_sent_total offset 1m
          )
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.receiver }} is over a minute behind {{ $labels.sender }}. Check it, and Kafka."

      - alert: NightrunTimersLate
        expr: max without (instance) (nightrun_timer_lag_seconds) > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A timer of {{ $labels.service }} is {{ $value | humanizeDuration }} late."

      - alert: NightrunCommandUnanswered
        expr: max without (instance) (nightrun_command_lag_seconds) > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A command has had no answer for {{ $value | humanizeDuration }}."

      - alert: NightrunNotifierBehind
        expr: max without (instance) (nightrun_notifier_lag_seconds) > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The notifier is {{ $value | humanizeDuration }} behind, so failures go untold."

      - alert: NightrunAgentSilent
        expr: max without (instance) (nightrun_agent_state{state="silent"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The agent {{ $labels.agent }} is silent."

      - alert: NightrunAgentClock
        expr: max without (instance) (abs(nightrun_agent_clock_ahead_seconds)) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The clock of the agent {{ $labels.agent }} seems {{ $value | humanizeDuration }} out."

      - alert: NightrunDeliveriesLate
        expr: max without (instance) (nightrun_delivery_lag_seconds) > 600
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A delivery to {{ $labels.channel }} has waited {{ $value | humanizeDuration }}. See `nightrun channels`."

      - alert: NightrunDeliveryRejected
        expr: max without (instance) (increase(nightrun_deliveries_total{outcome="rejected"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A delivery to {{ $labels.channel }} was given up. See `nightrun channels`."

      - alert: NightrunDeadLetters
        expr: max without (instance) (nightrun_dead_letters) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} set a message aside in the last day. Read its dead_letters table."

      - alert: NightrunPaused
        expr: max without (instance) (nightrun_paused) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The scheduler has been paused for an hour, and starts nothing."

      - alert: NightrunDeadlinesAtRisk
        expr: max without (instance) (nightrun_deadlines{state="at_risk"}) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Deadlines that are expected to be missed: {{ $value }}. See `nightrun deadlines`."
