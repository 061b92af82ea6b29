--[[ Work of unbounded size that a transition sets off, such as cancelling a tree or serving a queue of waiters.
  A transition does one batch of it. The rest is stored for the next sweep, so a crash in between loses nothing.
  Each kind is a function in `Deferred.work`, which returns true when it has finished. Running one twice does no harm.
  It is asked for by name, so a file may set off work that a layer above it does. Names are stored: do not change them.
]]
local Batch = require("kernel/batch")

local Deferred = {}

Deferred.work = registry("Deferred.work", {})

local key = prefix .. "chores"
local queue, first, queued = {}, 1, {}

-- Takes the name of the work, and then its arguments.
function Deferred.add(...)
  local name = table.concat({ ... }, " ")
  if queued[name] then return end
  queued[name], queue[#queue + 1] = true, { ... }
end

-- Passes each piece to `attempt`, as a list of what `add` was given, for as long as the batch has room.
function Deferred.run(attempt)
  while queue[first] and Batch.hasRoom() do
    local piece = queue[first]
    first, queued[table.concat(piece, " ")] = first + 1, nil
    if not attempt(piece) then Deferred.add(unpack(piece)) end
  end
end

-- Stores what is left, at the end of a transition.
function Deferred.store()
  if not queue[1] then return end
  for position = first, #queue do
    redis.call("RPUSH", key, cmsgpack.pack(queue[position]))
    reply.sweepInMs = 0
  end
  queue, first, queued = {}, 1, {}
end

function Deferred.hasStored()
  return redis.call("EXISTS", key) == 1
end

-- Takes up the oldest piece that was stored.
function Deferred.restore()
  Deferred.add(unpack(cmsgpack.unpack(redis.call("LPOP", key))))
end

return Deferred
