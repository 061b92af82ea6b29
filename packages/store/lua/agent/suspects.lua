--[[ Where the instances are that may be crashing workers (see trials.lua).
  One that is due is in `apart:<role>`, and a running one in `trials:<worker>`, both by `company`.
]]
local Suspects = {}

-- All suspects. While there are none, a claim has nothing else to look at.
Suspects.key = prefix .. "suspected"

function Suspects.dueKey(role) return prefix .. "apart:" .. role end

function Suspects.runningKey(worker) return prefix .. "trials:" .. worker end

function Suspects.forget(ref, worker)
  redis.call("SREM", Suspects.key, ref)
  if worker then redis.call("ZREM", Suspects.runningKey(worker), ref) end
end

return Suspects
