--[[ A run or an agent may be ended by any process, even a client. Once a worker that traces has had the run, each ending
  is put in the list `spans`, for any process that traces to take.
]]
local Batch = require("kernel/batch")
local Json = require("kernel/json")
local Agents = require("run/agents")
local Log = require("run/log")
local Runs = require("run/runs")

local Spans = {}

Spans.key = prefix .. "spans"
-- OpenTelemetry's own default for links; and a bound for when nothing takes them.
local MAX_LINKS, MAX_WAITING = 128, 100000

local function push(run, span)
  span.runId, span.traceparent, span.tenant, span.endedAt = run.id, run.traceparent, run.tenant, now
  if redis.call("RPUSH", Spans.key, Json.encode(span)) > MAX_WAITING then redis.call("LPOP", Spans.key) end
end

function Spans.link(agent, seq)
  if not Runs.get(agent.run).traced then return end
  agent.received = agent.received or {}
  if #agent.received < MAX_LINKS - 1 then table.insert(agent.received, seq) end
end

function Spans.endAgent(agent)
  local run, parent, received = Runs.get(agent.run), Agents.parent(agent), {}
  if not run.traced then return end
  local startedAt
  for _, seq in ipairs({ agent.orderSeq, unpack(agent.received or {}) }) do
    local header = Log.header(run.id, seq)
    startedAt, header.at = startedAt or header.at, nil
    if header.sender ~= agent.id then table.insert(received, header) end
  end
  agent.received = nil
  Batch.spend(#received)
  push(run, {
    agent = agent.id, parent = parent and parent.id, role = agent.role, startedAt = startedAt,
    stopReason = agent.stopReason, spent = agent.spent, received = received,
  })
end

function Spans.endRun(run, spent)
  if not run.traced then return end
  local role = Agents.get(run.id, 0).role
  push(run, { role = role, startedAt = run.startedAt, stopReason = run.stopReason, spent = spent })
end

return Spans
