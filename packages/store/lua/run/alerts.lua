-- Things that the watchdog warns of, by the time at which it should. They stop nothing.
local Records = require("kernel/records")
local Agents = require("run/agents")
local Runs = require("run/runs")
local Steps = require("run/steps")

local Alerts = {}

Alerts.key = prefix .. "alerts"

local MINUTE_MS, MINUTES_KEPT, MINUTES_NEEDED, SURGE = 60000, 5, 2, 3

function Alerts.expectAnswer(agent, step, withinMs)
  step.quiet = "quiet " .. Steps.ref(agent, step) .. " " .. withinMs
  redis.call("ZADD", Alerts.key, now + withinMs, step.quiet)
end

function Alerts.answered(step)
  redis.call("ZREM", Alerts.key, step.quiet)
  step.quiet = nil
end

-- Compares the tokens of a run's present minute with the mean of the last few in which it spent any.
-- `node` is the run's own budget, which keeps the figures.
function Alerts.spent(agent, node, tokens)
  local minute = math.floor((now - Runs.get(agent.run).startedAt) / MINUTE_MS)
  local pace = node.pace or { minute = minute, tokens = 0, earlier = {} }
  if pace.minute ~= minute then
    table.insert(pace.earlier, pace.tokens)
    if #pace.earlier > MINUTES_KEPT then table.remove(pace.earlier, 1) end
    pace.minute, pace.tokens, pace.warned = minute, 0, nil
  end
  node.pace, pace.tokens = pace, pace.tokens + tokens
  Records.save(node)
  if pace.warned or #pace.earlier < MINUTES_NEEDED then return end
  local sum = 0
  for _, earlier in ipairs(pace.earlier) do sum = sum + earlier end
  if pace.tokens * #pace.earlier < SURGE * sum then return end
  Alerts.forget(node)
  pace.warned, pace.alert = true, string.format("surge %s %d", Agents.ref(agent), sum / #pace.earlier)
  redis.call("ZADD", Alerts.key, now, pace.alert)
end

-- Drops a run's surge, in case no watchdog has taken it.
function Alerts.forget(node)
  local pace = node and node.pace
  if pace and pace.alert then redis.call("ZREM", Alerts.key, pace.alert) end
end

return Alerts
