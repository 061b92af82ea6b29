--[[ A model's text, as events. Deltas are written while it streams, and the whole text once more at its end, with how
  much of it the deltas had (`said`) and where they began. So the deltas can be trimmed later, and readers make up for it.
]]
local Batch = require("kernel/batch")
local Json = require("kernel/json")
local Log = require("run/log")
local Runs = require("run/runs")
local Threads = require("run/threads")

local Text = {}

local function callId(agent, step) return agent.index .. "." .. step.number end

-- All that a try with `keepsText` has said, as JSON without its quotes.
local function saidKey(agent, step) return Runs.key(agent.run, "said:" .. callId(agent, step)) end

-- `offset` and `length` count what the worker counts, which is not bytes.
function Text.add(agent, step, delta)
  if (step.said or 0) ~= delta.offset then return end
  local id = Log.event(agent, { type = "text", callId = callId(agent, step), text = Json.raw(delta.text), isDelta = true })
  step.said, step.firstDelta = delta.offset + delta.length, step.firstDelta or id
  redis.call("RPUSH", Runs.key(agent.run, "deltas"), id)
  if step.keepsText then redis.call("APPEND", saidKey(agent, step), string.sub(delta.text, 2, -2)) end
end

-- Reasoning, sources and a tool's progress are written once, and never trimmed.
function Text.emit(agent, step, batch)
  if batch.number <= (step.emitted or 0) then return end
  step.emitted = batch.number
  for _, event in ipairs(batch.events) do Log.event(agent, Json.raw(event)) end
  Batch.count(#batch.events)
end

-- What a try with `keepsText` has said so far, as JSON, if it has said anything.
function Text.saidBy(agent, step)
  return step.keepsText and step.said and '"' .. (redis.call("GET", saidKey(agent, step)) or "") .. '"' or nil
end

-- What was said stands if only the reply is stopped. So it does if a run on a thread is: a reader of the thread has seen
-- this text, so the next run's model must see it too.
local function keep(agent, step)
  local isCutShort = agent.state == "ended" and agent.stopReason ~= "done" and Runs.get(agent.run).thread
  local text = (isCutShort or step.isStopped) and Text.saidBy(agent, step)
  redis.call("DEL", saidKey(agent, step))
  if isCutShort then Threads.add(agent, '{"role":"assistant","content":' .. text .. "}") end
  return text
end

-- Ends a try's text with the whole of it; or, without that, takes back what was said. A reply that `isWhole` may have none.
-- Returns the id of the event with the whole text.
function Text.finish(agent, step, text, isWhole)
  text = step.keepsText and step.said and keep(agent, step) or text
  local id
  if text then
    id = Log.event(agent, { type = "text", callId = callId(agent, step), text = Json.raw(text), said = step.said, firstDelta = step.firstDelta })
  elseif step.said or step.emitted and step.capability.kind == "model" and not isWhole then
    Log.event(agent, { type = "text_reset", callId = callId(agent, step) })
  end
  step.said, step.firstDelta, step.emitted = nil, nil, nil
  return id
end

return Text
