-- Reads what calls/tries.lua keeps. Each gives nothing if there is no such run.
local Tries = require("calls/tries")
local Batch = require("kernel/batch")
local Json = require("kernel/json")
local Transitions = require("kernel/transitions")
local Runs = require("run/runs")

local function isKept(id)
  local run = Runs.get(id)
  return run and not run.purged
end

-- One batch of a run's list of calls, from position `from`.
function Transitions.readCalls(args)
  if not isKept(args.id) then return nil end
  local lines = redis.call("LRANGE", Runs.key(args.id, "calls"), args.from, args.from + Batch.ITEMS - 1)
  return Json.raw("[" .. table.concat(lines, ",") .. "]")
end

-- One batch of the requests of the instance `index`, or `count` of them, from position `from`.
function Transitions.readRequests(args)
  if not isKept(args.id) then return nil end
  local requests, bytes = {}, 0
  while #requests < (args.count or Batch.ITEMS) and bytes < Batch.BYTES do
    local text = redis.call("LINDEX", Tries.requestsKey(args.id, args.index), args.from + #requests)
    if not text then break end
    requests[#requests + 1], bytes = Json.raw(text), bytes + #text
  end
  return Json.list(requests)
end

-- Reply  { head }, with none if the run has none of that hash
function Transitions.readHead(args)
  return isKept(args.id) and { head = Json.raw(redis.call("HGET", Runs.key(args.id, "heads"), args.head) or nil) } or nil
end
