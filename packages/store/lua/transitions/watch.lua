-- The watchdog's side: it reads, and files findings. Nothing here stops anything.
local WaitGraph = require("fleet/wait-graph")
local Batch = require("kernel/batch")
local Channels = require("kernel/channels")
local Fleet = require("kernel/fleet")
local Json = require("kernel/json")
local Records = require("kernel/records")
local Transitions = require("kernel/transitions")
local Agents = require("run/agents")
local Alerts = require("run/alerts")
local Faults = require("run/faults")
local Log = require("run/log")
local Runs = require("run/runs")
local Steps = require("run/steps")
local Trail = require("run/trail")

-- Reply  the oldest suspects, each { name, ticket }; one of a deadlock comes with the first page of its waits
function Transitions.readSuspects()
  local found, suspects = redis.call("ZRANGE", prefix .. "suspects", 0, 49, "WITHSCORES"), {}
  for position = 1, #found, 2 do
    local kind, ref = string.match(found[position], "^(%a+) (.+)$")
    local agent = kind == "wait" and Agents.at(ref)
    local page = kind == "wait" and (agent and Faults.guard(agent.run, WaitGraph.page, agent, "0") or { free = true }) or nil
    suspects[#suspects + 1] = { name = found[position], ticket = tonumber(found[position + 1]), page = page }
  end
  return Json.list(suspects)
end

-- Args   run, places: each { index, cursor }
-- Reply  { agents, pages }: a page for each place, or for as many of the first as fit a batch
function Transitions.readWaits(args)
  local run, pages = Runs.get(args.run), {}
  for position, place in ipairs(args.places) do
    local agent = Agents.at(args.run .. "." .. place.index)
    pages[position] = WaitGraph.page(agent, place.cursor)
    if not Batch.spend(1 + #(pages[position].waits or {})) then break end
  end
  return { agents = run and run.agents or 0, pages = pages }
end

-- Reply  the chain of hops that made the task `ref` a suspect, and the fleet's limits on laps
function Transitions.readTrail(args)
  local task, limits = Agents.at(args.ref), Fleet.policy().limits
  local hops = task and Trail.chain(task.run, task.suspectHop) or {}
  return { hops = Json.list(hops), laps = limits.laps, repeatedLaps = limits.repeatedLaps, modelLaps = limits.modelLaps }
end

local function raise(agent, warning)
  Log.event(agent, { type = "warning", code = warning.code, message = warning.message })
  warning.runId, warning.agent, warning.role = agent.run, agent.id, agent.role
  return warning
end

-- Once for each run.
local function warnOfLaps(agent, cycle)
  local run = Runs.get(agent.run)
  if run.endedAt or run.wasWarnedOfLaps then return nil end
  run.wasWarnedOfLaps = true
  Records.save(run)
  local message = table.concat(cycle, " → ") .. " has gone round " .. Fleet.policy().limits.laps
    .. " times with nothing new but its models' replies. The run will be ended at limits.modelLaps."
  return raise(agent, { code = "long_exchange", message = message })
end

--[[ Clears suspects that have been looked into, and files what was found for the supervisor.
  Args    verdicts: each { name, ticket, finding (JSON, if any), warning (the cycle of a long exchange, if any) }
  Reply   the warnings that it raised
  Resend  safe: a finding is filed under its suspect's name, and is checked again before it is acted on
]]
function Transitions.fileVerdicts(args)
  local raised = {}
  for _, verdict in ipairs(args.verdicts) do
    local ticket = tonumber(redis.call("ZSCORE", prefix .. "suspects", verdict.name))
    if ticket == verdict.ticket then redis.call("ZREM", prefix .. "suspects", verdict.name) end
    local agent = ticket and verdict.warning and Agents.at(string.match(verdict.name, "%S+$"))
    if agent then raised[#raised + 1] = Faults.guard(agent.run, warnOfLaps, agent, verdict.warning) end
    if ticket and verdict.finding then
      redis.call("HSET", prefix .. "findings", verdict.name, verdict.finding)
      Channels.notify(prefix .. "findings")
    end
  end
  return Json.list(raised)
end

local function describeAlert(kind, step, figure)
  if kind == "quiet" then
    local name = step.capability.name
    return { code = "tool_quiet", message = 'The tool "' .. name .. '" has not answered for ' .. figure .. " ms." }
  end
  local message = "The run is spending tokens at least three times as fast as its earlier " .. figure .. " a minute."
  return { code = "token_rate", message = message }
end

local function raiseAlert(kind, agent, number, figure)
  return raise(agent, describeAlert(kind, number and Steps.get(agent, number), figure))
end

--[[ Turns the alerts that are due into `warning` events, once each.
  Reply   each { runId, agent, role, code, message }
  Resend  safe; a lost reply costs only the log lines
]]
function Transitions.raiseAlerts()
  local raised = {}
  for _, alert in ipairs(redis.call("ZRANGE", Alerts.key, 0, now, "BYSCORE", "LIMIT", 0, Batch.ITEMS)) do
    redis.call("ZREM", Alerts.key, alert)
    local kind, ref, figure = string.match(alert, "^(%a+) (%S+) (%d+)$")
    local agent, number = Agents.at(ref)
    if agent and not Runs.get(agent.run).endedAt then raised[#raised + 1] = Faults.guard(agent.run, raiseAlert, kind, agent, number, figure) end
  end
  return Json.list(raised)
end
