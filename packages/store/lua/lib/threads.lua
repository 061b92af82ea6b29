--[[ A thread is a list of messages, `thread:<hash>`, and a line of the runs that have yet to end, of which only the first
  is at work. A run sees the `history` messages that were there when its turn came, so all its replays see the same.
]]

local function messagesKey(thread) return prefix .. "thread:" .. thread end
function Threads.lineKey(thread) return messagesKey(thread) .. ":runs" end

local function firstIn(thread)
  while true do
    local id = redis.call("ZRANGE", Threads.lineKey(thread), 0, 0)[1]
    if not id or Runs.get(id) then return id end
    redis.call("ZREM", Threads.lineKey(thread), id)
    Faults.dangling(id)
  end
end

local function begin(run)
  local first = Agents.get(run.id, 0)
  run.history = redis.call("LLEN", messagesKey(run.thread))
  Records.save(run)
  if first.state ~= "ended" then Tenants.enter(run, first) end
end

-- Lets the thread's first run begin, unless it has. Returns that run, if there is one.
function Threads.moveOn(thread)
  local id = firstIn(thread)
  local run = id and Runs.get(id)
  if run and not run.history then Faults.guard(id, begin, run) end
  return run
end

function Threads.enter(run, first)
  Delivery.withdraw(first)
  redis.call("PERSIST", messagesKey(run.thread))
  Artifacts.setThreadExpiry(run.thread, nil)
  redis.call("ZADD", Threads.lineKey(run.thread), redis.call("HINCRBY", prefix .. "meta", "tickets", 1), run.id)
  local ahead = Threads.moveOn(run.thread)
  if ahead and ahead ~= run then Deadlines.inherit(first, ahead.movedTo) end
end

function Threads.leave(run)
  redis.call("ZREM", Threads.lineKey(run.thread), run.id)
  local policy = Fleet.policy()
  if Threads.moveOn(run.thread) or not policy then return end
  redis.call("PEXPIRE", messagesKey(run.thread), policy.threadRetentionMs)
  Artifacts.setThreadExpiry(run.thread, realNow + policy.threadRetentionMs)
end

function Threads.add(agent, message)
  redis.call("RPUSH", messagesKey(Runs.get(agent.run).thread), message)
end

-- `files` are the keys of the artifacts that the message names.
Kinds.remember = {
  ask = function(agent, step)
    Threads.add(agent, step.value)
    for _, key in ipairs(step.files or {}) do Artifacts.keepFor(Runs.get(agent.run).thread, key) end
    Steps.resolve(agent, step, {})
  end,
}

-- Reply  one batch of a thread's messages, from position `from` and before `upTo` if that is given
function Transitions.readThread(args)
  local messages, bytes = {}, 0
  while #messages < BATCH_ITEMS and bytes < BATCH_BYTES and args.from + #messages < (args.upTo or math.huge) do
    local text = redis.call("LINDEX", messagesKey(args.thread), args.from + #messages)
    if not text then break end
    messages[#messages + 1], bytes = Json.raw(text), bytes + #text
  end
  return Json.list(messages)
end

-- Reply  { length, liveRun }: how much it has stored, and the run whose turn it is
function Transitions.readThreadHead(args)
  return { length = redis.call("LLEN", messagesKey(args.thread)), liveRun = firstIn(args.thread) }
end

-- Reply  false if it has a run that has not ended, whose replay would miss it. Safe to resend.
function Transitions.deleteThread(args)
  if firstIn(args.thread) then return false end
  redis.call("UNLINK", messagesKey(args.thread))
  Artifacts.setThreadExpiry(args.thread, 0)
  return true
end
