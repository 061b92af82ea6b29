-- Pieces of streamed text are deleted soon after their run ends, since each whole text is stored as well (see text.lua).
local Batch = require("kernel/batch")
local Records = require("kernel/records")
local Faults = require("run/faults")
local Runs = require("run/runs")

local Deltas = {}

local TRIM_AFTER_MS = 60000

function Deltas.trimLater(run)
  if redis.call("EXISTS", Runs.key(run.id, "deltas")) == 1 then
    redis.call("ZADD", prefix .. "untrimmed", now + TRIM_AFTER_MS, run.id)
  end
end

local function trim(id)
  local run, deltas = Runs.get(id), redis.call("LPOP", Runs.key(id, "deltas"), Batch.ITEMS)
  run.trimmed = true
  Records.save(run)
  return deltas and redis.call("XDEL", Runs.key(id, "events"), unpack(deltas))
end

-- Deletes one batch of deltas. True if there may be more.
function Deltas.trim()
  local id = redis.call("ZRANGE", prefix .. "untrimmed", 0, now, "BYSCORE", "LIMIT", 0, 1)[1]
  if not id then return false end
  if not Faults.guard(id, trim, id) then redis.call("ZREM", prefix .. "untrimmed", id) end
  return true
end

return Deltas
