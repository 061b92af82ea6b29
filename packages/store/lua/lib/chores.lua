--[[ Work of unbounded size that a transition sets off, such as cancelling a tree or serving a queue of waiters.
  A transition does one batch of it. The rest is stored for the next sweep, so a crash in between loses nothing.
  A chore is a function in this table that returns true when it has finished. Running one twice does no harm.
]]
local key = prefix .. "chores"
local queue, first, queued, allowance = {}, 1, {}, BATCH_ITEMS
-- The items of work in this script so far. It takes no more transitions once they make a batch.
Chores.done = 0

function Chores.add(...)
  local name = table.concat({ ... }, " ")
  if queued[name] then return end
  queued[name], queue[#queue + 1] = true, { ... }
end

-- Counts work against this transition's batch; false if the batch was full already.
function Chores.spend(items)
  local hadRoom = allowance > 0
  allowance = allowance - items
  return hadRoom
end

-- Counts work whose size the caller has bounded. It ends the script sooner, and takes nothing from this transition.
function Chores.count(items)
  Chores.done = Chores.done + items
end

local RUN_ID = "^" .. string.rep("%x", 20)
-- Their first argument is a user's name for something, which could look like a run's id.
local SHARED = { pace = true, reopen = true, admitRuns = true, freePlaces = true }

-- Most chores are of one run, which is their first argument. The others serve a line, and go on without the run that threw.
local function attempt(chore)
  local name = chore[1]
  local run = not SHARED[name] and type(chore[2]) == "string" and string.match(chore[2], RUN_ID) or nil
  local record = run and Runs.get(run)
  if run and name ~= "recall" and (not record or record.damaged) then return true end
  Lines.served = nil
  local ok, result = pcall(Chores[name] or function() error('this release knows no deferred work "' .. name .. '"', 0) end, unpack(chore, 2))
  if ok then return result end
  local served = not run and Lines.served
  Faults.record(run or served or nil, result)
  return not served
end

function Chores.run()
  while queue[first] and allowance > 0 do
    local chore = queue[first]
    first, queued[table.concat(chore, " ")] = first + 1, nil
    if not attempt(chore) then Chores.add(unpack(chore)) end
  end
end

-- Ends a transition.
function Chores.defer()
  for position = first, #queue do
    redis.call("RPUSH", key, cmsgpack.pack(queue[position]))
    reply.sweepInMs = 0
  end
  Chores.done = Chores.done + BATCH_ITEMS - allowance
  queue, first, queued, allowance = {}, 1, {}, BATCH_ITEMS
end

function Chores.resume()
  while Chores.spend(1) do
    local packed = redis.call("LPOP", key)
    if not packed then return end
    Faults.guard(nil, function() Chores.add(unpack(cmsgpack.unpack(packed))) end)
    Chores.run()
  end
  reply.sweepInMs = 0
end
