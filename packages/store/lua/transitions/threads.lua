-- Reading and deleting threads.
local Batch = require("kernel/batch")
local Json = require("kernel/json")
local Transitions = require("kernel/transitions")
local Artifacts = require("run/artifacts")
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
  return true
end
