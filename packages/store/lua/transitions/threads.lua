-- Listing, reading and deleting threads.
local Batch = require("kernel/batch")
local Json = require("kernel/json")
local Transitions = require("kernel/transitions")
local Artifacts = require("run/artifacts")
local ThreadList = require("run/thread-list")
local Threads = require("run/threads")

-- Reply  one batch of a thread's messages, from position `from` and before `upTo` if that is given
function Transitions.readThread(args)
  local messages, bytes = {}, 0
  while #messages < Batch.ITEMS and bytes < Batch.BYTES and args.from + #messages < (args.upTo or math.huge) do
    local text = redis.call("LINDEX", Threads.key(args.thread), args.from + #messages)
    if not text then break end
    messages[#messages + 1], bytes = Json.raw(text), bytes + #text
  end
  return Json.list(messages)
end

-- Reply  { length, liveRun }: how much it has stored, and the run whose turn it is
function Transitions.readThreadHead(args)
  return { length = redis.call("LLEN", Threads.key(args.thread)), liveRun = Threads.liveRun(args.thread) }
end

-- Reply  false if it has a run that has not ended, whose replay would miss it. Safe to resend.
function Transitions.deleteThread(args)
  if Threads.liveRun(args.thread) or Threads.isAwaited(args.thread) then return false end
  redis.call("UNLINK", Threads.key(args.thread))
  Artifacts.setThreadExpiry(args.thread, 0)
  Threads.claim({ tenant = args.tenant, thread = args.thread })
  ThreadList.forget(args.thread)
  return true
end

--[[ Args    tenant, count, after { at, thread }
  Reply   the next threads, last active first: each { thread, activeAt, label, liveRun, expiresAt }.
          One that has expired, and that no supervisor has yet taken off the list, has no label.
]]
function Transitions.listThreads(args)
  local index, after, passed, found = ThreadList.key(args.tenant), args.after, 0, {}
  local from = after and string.format("%d", after.at) or "+inf"
  for _, thread in ipairs(after and redis.call("ZRANGE", index, from, from, "BYSCORE") or {}) do
    if thread >= after.thread then passed = passed + 1 end
  end
  local page = redis.call("ZRANGE", index, from, "-inf", "BYSCORE", "REV", "LIMIT", passed, args.count, "WITHSCORES")
  for position = 1, #page, 2 do
    local thread = page[position]
    found[#found + 1] = {
      thread = thread, activeAt = tonumber(page[position + 1]), liveRun = Threads.liveRun(thread),
      label = Threads.exists(thread) and Json.raw(ThreadList.label(thread)) or nil, expiresAt = ThreadList.expiresAt(thread),
    }
  end
  Batch.count(#found)
  return Json.list(found)
end
