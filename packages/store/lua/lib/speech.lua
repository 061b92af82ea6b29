--[[ A model's text, as events. Deltas are written while it streams, and the whole text once more at its end, with how
  much of it the deltas had (`said`) and where they began. So the deltas can be trimmed later, and readers make up for it.
]]
local TRIM_AFTER_MS = 60000

local function callId(agent, step) return agent.index .. "." .. step.number end

-- All that a try with `keepsText` has said, as JSON without its quotes.
local function saidKey(agent, step) return Runs.key(agent.run, "said:" .. callId(agent, step)) end

-- `offset` and `length` count what the worker counts, which is not bytes.
function Speech.add(agent, step, delta)
  if (step.said or 0) ~= delta.offset then return end
  local id = Log.event(agent, { type = "text", callId = callId(agent, step), text = Json.raw(delta.text), isDelta = true })
  step.said, step.firstDelta = delta.offset + delta.length, step.firstDelta or id
  redis.call("RPUSH", Runs.key(agent.run, "deltas"), id)
  if step.keepsText then redis.call("APPEND", saidKey(agent, step), string.sub(delta.text, 2, -2)) end
end

-- Reasoning, sources and a tool's progress are written once, and never trimmed.
function Speech.emit(agent, step, batch)
  if batch.number <= (step.emitted or 0) then return end
  step.emitted = batch.number
  for _, event in ipairs(batch.events) do Log.event(agent, Json.raw(event)) end
  Chores.count(#batch.events)
end

-- A reader of a thread has seen this text, so if its run is being stopped the next run's model must see it too.
local function keep(agent, step)
  local isStopped = agent.state == "ended" and agent.stopReason ~= "done"
  local text = isStopped and '"' .. (redis.call("GET", saidKey(agent, step)) or "") .. '"'
  redis.call("DEL", saidKey(agent, step))
  if text then Threads.add(agent, '{"role":"assistant","content":' .. text .. "}") end
  return text
end

-- Ends a try's text with the whole of it; or, without that, takes back what was said. A reply that `isWhole` may have none.
function Speech.finish(agent, step, text, isWhole)
  text = step.keepsText and step.said and keep(agent, step) or text
  if text then
    Log.event(agent, { type = "text", callId = callId(agent, step), text = Json.raw(text), said = step.said, firstDelta = step.firstDelta })
  elseif step.said or step.emitted and step.capability.kind == "model" and not isWhole then
    Log.event(agent, { type = "text_reset", callId = callId(agent, step) })
  end
  step.said, step.firstDelta, step.emitted = nil, nil, nil
end

function Speech.trimLater(run)
  if redis.call("EXISTS", Runs.key(run.id, "deltas")) == 1 then
    redis.call("ZADD", prefix .. "untrimmed", now + TRIM_AFTER_MS, run.id)
  end
end

local function trim(id)
  local run, deltas = Runs.get(id), redis.call("LPOP", Runs.key(id, "deltas"), BATCH_ITEMS)
  run.trimmed = true
  Records.save(run)
  return deltas and redis.call("XDEL", Runs.key(id, "events"), unpack(deltas))
end

-- Deletes one batch of deltas. True if there may be more.
function Speech.trim()
  local id = redis.call("ZRANGE", prefix .. "untrimmed", 0, now, "BYSCORE", "LIMIT", 0, 1)[1]
  if not id then return false end
  if not Faults.guard(id, trim, id) then redis.call("ZREM", prefix .. "untrimmed", id) end
  return true
end
