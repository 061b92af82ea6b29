--[[ What each call of a model or a tool was asked, for people to read. No handler depends on any of it.
  `calls`             a list that only grows. A try's first line is { call, agent, index, step, kind, name, hold, retryOf },
                      and later ones add to it (see CallLine in call-book.ts). Its cost is in the ledger.
  `requests:<index>`  an instance's requests to models, each as what it adds to earlier ones (see requests.ts)
  `heads`             their system prompts, tools and settings, once for the run, by hash; and a mark, `<index> <id>`,
                      for the messages that an instance's parallel requests share
  Other content is stored already, so a line says where: `entry` in the journal; `args`, `result` and `text` in the events.
]]
local Deferred = require("kernel/deferred")
local Json = require("kernel/json")
local Records = require("kernel/records")
local Agents = require("run/agents")
local Runs = require("run/runs")

local Tries = {}

local function numberOf(eventId) return eventId and tonumber(string.sub(eventId, 3)) end

local function append(agent, line)
  line.at = now
  redis.call("RPUSH", Runs.key(agent.run, "calls"), Json.encode(line))
end

function Tries.requestsKey(run, index)
  return Runs.key(run, "requests:" .. index)
end

-- `eventId` is of the event that has a tool's arguments. Only a step's first try writes one.
function Tries.begin(agent, step, try, eventId)
  if not step.capability then return end
  step.args, step.goesOn = numberOf(eventId) or step.args, try.goesOn
  Records.save(step)
  if try.goesOn then
    agent.hasOpened = true
    Records.save(agent)
  end
  local line = {
    call = try.call, agent = agent.id, index = agent.index, step = step.number, kind = step.capability.kind,
    name = step.capability.name, hold = step.hold, retryOf = step.retryOf, args = step.args, goesOn = try.goesOn,
  }
  local request = try.request
  if request then
    local requests, heads = Tries.requestsKey(agent.run, agent.index), Runs.key(agent.run, "heads")
    for _, shared in ipairs(request.shared or {}) do
      if redis.call("HSETNX", heads, agent.index .. " " .. shared.id, 1) == 1 then redis.call("RPUSH", requests, shared.messages) end
    end
    line.request = redis.call("RPUSH", requests, request.messages) - 1
    line.head, line.eventsBefore = request.head, redis.call("XLEN", Runs.key(agent.run, "events"))
    if request.headText then redis.call("HSETNX", heads, request.head, request.headText) end
  end
  append(agent, line)
end

local function hasFailed(outcome) return string.sub(outcome, 1, 9) == '{"error":' end

-- What is unusual about the end of the try in flight. `textId` is of the event with all that a model had said.
function Tries.conclude(agent, step, report, textId)
  report = report or {}
  local state = report.unsent and "unsent" or report.pause and not report.outcome and "rate_limited" or nil
  local text = (not report.outcome or hasFailed(report.outcome)) and numberOf(textId) or nil
  if step.capability and (state or text) then append(agent, { call = step.call, state = state, text = text }) end
end

-- The report's outcome has just become the journal's last entry.
function Tries.finish(agent, step, report)
  if not step.capability or step.goesOn then return end
  append(agent, { call = report.call, state = hasFailed(report.outcome) and "failed" or "done", entry = agent.entries - 1 })
end

-- For what a report says, however late it comes. The list of a run that has moved to storage is closed.
function Tries.amend(agent, line)
  if not Runs.get(agent.run).moved then append(agent, line) end
end

-- A call that `goesOn` is made by its handler's later steps, and events tell of it. `link` is { step, state }.
function Tries.link(agent, link, eventId)
  local line = { agent = agent.id, step = link.step, state = link.state }
  line[link.state and "result" or "args"] = numberOf(eventId)
  append(agent, line)
end

-- An instance that has ended will tell no more of the calls that it `hasOpened`.
function Deferred.work.abandonCalls(run, index)
  local agent = Agents.get(run, index)
  if agent then Tries.amend(agent, { agent = agent.id, hasEnded = true }) end
  return true
end

return Tries
