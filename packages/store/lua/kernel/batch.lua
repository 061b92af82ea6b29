-- Redis runs one script at a time, so each transition does a bounded amount of work: a batch.
local Batch = {}

Batch.ITEMS, Batch.BYTES = 500, 4 * 1024 * 1024

local allowance, done = Batch.ITEMS, 0

-- Counts work against this transition's batch; false if the batch was full already.
function Batch.spend(items)
  local hadRoom = allowance > 0
  allowance = allowance - items
  return hadRoom
end

function Batch.spendBytes(bytes)
  return Batch.spend(bytes * Batch.ITEMS / Batch.BYTES)
end

function Batch.hasRoom()
  return allowance > 0
end

-- Counts work whose size the caller has bounded. It ends the script sooner, and takes nothing from this transition.
function Batch.count(items)
  done = done + items
end

-- Ends a transition. The next has a batch of its own.
function Batch.finish()
  done, allowance = done + Batch.ITEMS - allowance, Batch.ITEMS
end

-- A script takes no more transitions once they have done a batch between them.
function Batch.isScriptFull()
  return done >= Batch.ITEMS
end

return Batch
