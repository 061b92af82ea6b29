rule_files: [../../infra/monitoring/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: nothing is scraped
    interval: 1m
    input_series:
      - series: purser_ready{fleet="f"}
        values: 1+0x5 stale
    alert_rule_test:
      - { alertname: PurserAbsent, eval_time: 9m, exp_alerts: [] }
      - alertname: PurserAbsent
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No Purser process is being scraped, so no other alert can fire. Check --metrics-port and --metrics-host.

  - name: one process that loses Redis is not an outage, and an outage is one alert
    interval: 1m
    input_series:
      - series: purser_redis_up{fleet="f",instance="a",process="worker"}
        values: 0+0x30
      - series: purser_ready{fleet="f",instance="a",process="worker"}
        values: 0+0x30
      - series: purser_redis_up{fleet="f",instance="b",process="supervisor"}
        values: 1+0x14 0+0x15
      - series: purser_ready{fleet="f",instance="b",process="supervisor"}
        values: 1+0x14 0+0x15
    alert_rule_test:
      - { alertname: PurserRedisUnreachable, eval_time: 12m, exp_alerts: [] }
      - alertname: PurserProcessNotReady
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, fleet: f, instance: a, process: worker }
            exp_annotations:
              summary: The worker at a is not ready. Its /readyz says why.
      - alertname: PurserRedisUnreachable
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: critical, fleet: f }
            exp_annotations:
              summary: No process of f can read Redis. Its runs wait until Redis is back.
      - { alertname: PurserProcessNotReady, eval_time: 30m, exp_alerts: [] }
      - { alertname: PurserSupervisorMissing, eval_time: 30m, exp_alerts: [] }

  - name: a shard is down once no process can read it
    interval: 1m
    input_series:
      - series: purser_shard_up{fleet="f",instance="a",shard="0"}
        values: 1+0x20
      - series: purser_shard_up{fleet="f",instance="a",shard="1"}
        values: 0+0x20
      - series: purser_shard_up{fleet="f",instance="b",shard="1"}
        values: 1+0x9 0+0x10
    alert_rule_test:
      - { alertname: PurserShardDown, eval_time: 10m, exp_alerts: [] }
      - alertname: PurserShardDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: critical, fleet: f, shard: "1" }
            exp_annotations:
              summary: Shard 1 of f is down. Its runs wait, and alerts on spend and endings are blind. See `purser shards`.

  - name: a process that never finishes starting has no fleet yet
    interval: 1m
    input_series:
      - series: purser_redis_up{instance="a",process="worker"}
        values: 0+0x15
      - series: purser_ready{instance="a",process="worker"}
        values: 0+0x15
    alert_rule_test:
      - { alertname: PurserRedisUnreachable, eval_time: 12m, exp_alerts: [] }
      - alertname: PurserProcessNotReady
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, process: worker }
            exp_annotations:
              summary: The worker at a is not ready. Its /readyz says why.

  - name: each fleet needs a supervisor and a watchdog of its own
    interval: 1m
    input_series:
      - series: purser_redis_up{fleet="f",process="watchdog"}
        values: 1+0x10
      - series: purser_ready{fleet="f",process="watchdog"}
        values: 1+0x10
      - series: purser_redis_up{fleet="g",process="supervisor"}
        values: 1+0x10
      - series: purser_ready{fleet="g",process="supervisor"}
        values: 1+0x10
    alert_rule_test:
      - alertname: PurserSupervisorMissing
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical, fleet: f }
            exp_annotations:
              summary: No supervisor of f is ready, so deadlocks are not broken and old runs are not deleted.
      - alertname: PurserWatchdogMissing
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, fleet: g }
            exp_annotations:
              summary: No watchdog of g is ready, so deadlocks and message loops are not found.

  - name: a role with long turns or quick ones is served
    interval: 1m
    input_series:
      - series: purser_turns_due{fleet="f",role="left"}
        values: 3+0x10
      - series: purser_turns_running{fleet="f",role="left"}
        values: 0+0x10
      - series: purser_turns_due{fleet="f",role="slow"}
        values: 3+0x10
      - series: purser_turns_running{fleet="f",role="slow"}
        values: 1+0x10
      - series: purser_turns_due{fleet="f",role="quick"}
        values: 3+0x10
      - series: purser_turn_duration_seconds_count{fleet="f",role="quick"}
        values: 0+50x10
    alert_rule_test:
      - { alertname: PurserRoleUnserved, eval_time: 4m, exp_alerts: [] }
      - alertname: PurserRoleUnserved
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: critical, fleet: f, role: left }
            exp_annotations:
              summary: No worker takes the turns of left. Check its workers and its autoscaler.

  - name: turns wait long
    interval: 1m
    input_series:
      - series: purser_turn_wait_seconds_bucket{fleet="f",role="late",le="60"}
        values: 0+5x15
      - series: purser_turn_wait_seconds_bucket{fleet="f",role="late",le="120"}
        values: 0+10x15
      - series: purser_turn_wait_seconds_bucket{fleet="f",role="late",le="+Inf"}
        values: 0+10x15
      - series: purser_turn_wait_seconds_bucket{fleet="f",role="prompt",le="60"}
        values: 0+10x15
      - series: purser_turn_wait_seconds_bucket{fleet="f",role="prompt",le="120"}
        values: 0+10x15
      - series: purser_turn_wait_seconds_bucket{fleet="f",role="prompt",le="+Inf"}
        values: 0+10x15
    alert_rule_test:
      - alertname: PurserTurnsWaitLong
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, fleet: f, role: late }
            exp_annotations:
              summary: Turns of late wait over a minute (p95). Add workers, or raise its concurrency.

  - name: failures count once however many processes report them, and only as a share
    interval: 1m
    input_series:
      - series: purser_runs_ended_total{fleet="f",role="r",stop_reason="deadline"}
        values: 0+1x30
      - series: purser_runs_ended_total{fleet="f",role="r",stop_reason="done"}
        values: 0+4x30
      - series: purser_runs_ended_total{fleet="busy",role="r",stop_reason="failed"}
        values: 0+1x30
      - series: purser_runs_ended_total{fleet="busy",role="r",stop_reason="done"}
        values: 0+20x30
      - series: purser_runs_ended_total{fleet="chosen",role="r",stop_reason="cancelled"}
        values: 0+5x30
      - series: purser_runs_ended_total{fleet="few",role="r",stop_reason="failed",instance="a"}
        values: 0+0x19 3+0x10
      - series: purser_runs_ended_total{fleet="few",role="r",stop_reason="failed",instance="b"}
        values: 0+0x19 3+0x10
    alert_rule_test:
      - alertname: PurserRunsFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, fleet: f }
            exp_annotations:
              summary: Over a tenth of the runs of f end badly. See `purser runs`.

  - name: spend counts once however many processes report it, less refunds
    interval: 1m
    input_series:
      - series: purser_spent_dollars_total{fleet="twice",role="r",instance="a"}
        values: 0+1x60
      - series: purser_refunded_dollars_total{fleet="twice",role="r",instance="a"}
        values: 0+0x60
      - series: purser_spent_dollars_total{fleet="twice",role="r",instance="b"}
        values: 0+1x60
      - series: purser_refunded_dollars_total{fleet="twice",role="r",instance="b"}
        values: 0+0x60
      - series: purser_spent_dollars_total{fleet="refunded",role="r"}
        values: 0+2x60
      - series: purser_refunded_dollars_total{fleet="refunded",role="r"}
        values: 0+1x60
      - series: purser_spent_dollars_total{fleet="f",role="r"}
        values: 0+1x60
      - series: purser_refunded_dollars_total{fleet="f",role="r"}
        values: 0+0x60
      - series: purser_spent_dollars_total{fleet="f",role="s"}
        values: 0+1x60
      - series: purser_refunded_dollars_total{fleet="f",role="s"}
        values: 0+0x60
    alert_rule_test:
      - { alertname: PurserSpendHigh, eval_time: 30m, exp_alerts: [] }
      - alertname: PurserSpendHigh
        eval_time: 60m
        exp_alerts:
          - exp_labels: { severity: warning, fleet: f }
            exp_annotations:
              summary: The fleet f has spent over $100 in an hour. `purser kill` pauses it.

  - name: a breaker that keeps opening, but not one that opened once
    interval: 1m
    input_series:
      - series: purser_breaker_state{fleet="f",role="r",kind="tool",name="search",state="open"}
        values: 1 0 1 0 1 0 1 0
      - series: purser_breaker_state{fleet="f",role="r",kind="tool",name="fetch",state="open"}
        values: 1 0+0x7
    alert_rule_test:
      - alertname: PurserBreakerOpen
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: warning, fleet: f, role: r, kind: tool, name: search }
            exp_annotations:
              summary: The tool search keeps failing for r. See `purser breakers`.

  - name: a switch that is left on, and agents that stay parked
    interval: 1m
    input_series:
      - series: purser_kill_switch{fleet="f",kind="role",name="r"}
        values: 1+0x20
      - series: purser_kill_switch{fleet="f",kind="fleet",name="f"}
        values: 0+0x20
      - series: purser_agents_parked{fleet="f"}
        values: 1+0x9 0 1+0x9
    alert_rule_test:
      - { alertname: PurserKillSwitchOn, eval_time: 10m, exp_alerts: [] }
      - alertname: PurserKillSwitchOn
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, fleet: f, kind: role, name: r }
            exp_annotations:
              summary: The role r is paused while deadlines go on counting. See `purser resume`.
      - { alertname: PurserAgentsParked, eval_time: 10m, exp_alerts: [] }
      - alertname: PurserAgentsParked
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, fleet: f }
            exp_annotations:
              summary: Agents of f are parked. `purser doctor` names their runs.

  - name: calls that stay paused for a replica
    interval: 30s
    input_series:
      - series: purser_redis_undurable{fleet="f"}
        values: 0 1 0 1+0x5
    alert_rule_test:
      - { alertname: PurserRedisUndurable, eval_time: 90s, exp_alerts: [] }
      - alertname: PurserRedisUndurable
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical, fleet: f }
            exp_annotations:
              summary: Calls of f are paused, as Redis could lose their records. `purser doctor` says why.

  - name: a tick that is refused, and a receiver that stays down
    interval: 1m
    input_series:
      - series: purser_schedule_ticks_total{fleet="f",role="r",outcome="started"}
        values: 0+1x20
      - series: purser_schedule_ticks_total{fleet="f",role="r",outcome="refused"}
        values: 0+0x9 1+0x10
      - series: purser_webhook_deliveries{fleet="f",state="retrying"}
        values: 1+0x20
    alert_rule_test:
      - { alertname: PurserTicksLost, eval_time: 8m, exp_alerts: [] }
      - alertname: PurserTicksLost
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, fleet: f, role: r, outcome: refused }
            exp_annotations:
              summary: A schedule of r had a tick with no run (refused). See `purser schedules`.
      - { alertname: PurserWebhooksFailing, eval_time: 10m, exp_alerts: [] }
      - alertname: PurserWebhooksFailing
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, fleet: f }
            exp_annotations:
              summary: Webhooks of f are not getting through. See `purser webhooks`.

  - name: a storage that stays down
    interval: 1m
    input_series:
      - series: purser_storage_errors_total{fleet="f",process="supervisor"}
        values: 0+60x20
    alert_rule_test:
      - { alertname: PurserStorageFailing, eval_time: 8m, exp_alerts: [] }
      - alertname: PurserStorageFailing
        eval_time: 13m
        exp_alerts:
          - exp_labels: { severity: warning, fleet: f }
            exp_annotations:
              summary: Object storage of f is failing, so Redis fills and runs may wait. See `purser doctor`.
