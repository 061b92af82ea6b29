--[[ What a client can do to a run that has started. Each replies with nothing if there is no such run.
  Args    id; and key, nonce and request, by which it counts once (see receipts.lua)
  Reply   { status = done, applied, result }, or a { status } that says why it did nothing
  Resend  safe
]]
local Approvals = require("agent/approvals")
local Ending = require("agent/ending")
local TopUps = require("budget/top-ups")
local Stops = require("calls/stops")
local Json = require("kernel/json")
local Transitions = require("kernel/transitions")
local Events = require("peers/events")
local Mail = require("peers/mail")
local Agents = require("run/agents")
local Deadlines = require("run/deadlines")
local Lines = require("run/lines")
local Log = require("run/log")
local Receipts = require("run/receipts")
local Runs = require("run/runs")

local TOO_LATE = { status = "too_late" }

local function once(args, work)
  local run = Runs.get(args.id)
  if not run or run.purged then return nil end
  return Receipts.once(Runs.key(run.id), args, function() return run.endedAt and TOO_LATE or work(run) end)
end

-- Args  message (JSON), to (an instance's id; default: the one that must answer)
function Transitions.send(args)
  return once(args, function(run)
    local agent = args.to and Agents.named(run.id, args.to) or not args.to and Agents.get(run.id, 0)
    return agent and Mail.steer(agent, args.message) or { status = "unknown_agent" }
  end)
end

-- Its status is `too_late` if no reply was in progress.
function Transitions.stopReply(args)
  return once(args, function(run)
    local first = Agents.get(run.id, 0)
    if not Stops.stop(first) then return TOO_LATE end
    Log.event(Agents.owner(first), { type = "reply_stopped" })
    return {}
  end)
end

-- Args  amounts, timeoutMs, given (JSON: both as the client wrote them)
function Transitions.extend(args)
  return once(args, function(run)
    local owner = Agents.owner(Agents.get(run.id, 0))
    if not Ending.isLive(owner) and not (owner.ending and owner.ending.handoff) then return TOO_LATE end
    if run.provisional then return { status = "provisional" } end
    local refused = Log.refusal(run.id, 1)
    if refused then return { status = "refused", message = refused.message } end
    local payload = { ok = true, extended = Json.raw(args.given) }
    Log.envelope(run.id, nil, { name = "extension-" .. run.seq + 1, recipient = owner.id, kind = "decision", payload = payload })
    Log.event({ run = run.id, id = Log.CLIENT }, { type = "extended", by = payload.extended })
    if args.timeoutMs then Deadlines.extend(run, args.timeoutMs) end
    if not next(args.amounts) then return {} end
    local asker, step = Lines.first(TopUps.lineOf(run.id))
    if step and step.approval and args.amounts[step.lacks] then Approvals.close(asker, step, '{"approved":true,"reason":"The run was extended."}') end
    TopUps.add(run, args.amounts)
    return {}
  end)
end

--[[ A run that ended badly keeps the event for one that may go on from it.
  Args   name, or the hash of a callback's `secret`; payload (JSON); checked (the schema that it has passed)
  Reply  also { status = check, name, schema }: a wait has this schema, so the caller is to check it and send it again
         or { status = named, name } if it `isNameless`: a sealed payload has to name its event
]]
function Transitions.emit(args)
  local run = Events.runFor(args.id)
  local name = run and (args.name or Events.allowedBy(run, args.secret))
  if not name then return nil end
  if args.isNameless then return { status = "named", name = name } end
  return Receipts.once(Events.key(run), args, function()
    if run.stopReason == "done" or run.successor then return TOO_LATE end
    local _, waiting = Events.waiterOf(run, name)
    if waiting and waiting.schema and waiting.schema ~= args.checked then return { status = "check", name = name, schema = waiting.schema } end
    return Events.emit(run, name, args.payload or "") and { runId = run.id } or { status = "full" }
  end)
end
