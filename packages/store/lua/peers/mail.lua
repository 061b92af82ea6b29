--[[ Messages between instances. The run's stream holds them; a mailbox is a list of letters that point there.
  A letter is { seq, id, hop }. A message is given as { payload, refs (both JSON), refHashes, gist }.
]]
local Ending = require("agent/ending")
local Outcomes = require("agent/outcomes")
local Steering = require("agent/steering")
local Deferred = require("kernel/deferred")
local Json = require("kernel/json")
local Records = require("kernel/records")
local Agents = require("run/agents")
local Lines = require("run/lines")
local Log = require("run/log")
local Runs = require("run/runs")
local Steps = require("run/steps")
local Trail = require("run/trail")

local Mail = {}

function Mail.boxKey(agent) return Runs.key(agent.run, "mail:" .. agent.index) end
function Mail.receivers(agent) return Lines.key(agent.run, "receivers", agent.index) end
function Mail.askers(agent) return Lines.key(agent.run, "askers", agent.index) end

-- `allowed` lists the roles that the sender may write to; nil for all.
function Mail.mayReach(step, recipient)
  for _, role in ipairs(step.allowed or {}) do
    if role == recipient.role then return true end
  end
  return step.allowed == nil
end

function Mail.write(agent, step, recipientId, fields)
  local message = step.message
  fields.ok, fields.message, step.message = true, Json.raw(message.payload), nil
  Records.save(step)
  local seq, id = Log.envelope(agent.run, agent, {
    name = step.number, recipient = recipientId, kind = "confirm", refs = message.refs, payload = fields,
  })
  return { seq = seq, id = id, hop = Trail.depart(agent, agent.id, message.gist, message.refHashes) }
end

function Mail.handOver(recipient, step, letter)
  Trail.arrive(letter.hop, recipient)
  Outcomes.deliver(recipient, step, letter.seq, letter.id)
end

function Mail.post(recipient, letter)
  local _, receiving = Lines.first(Mail.receivers(recipient))
  if receiving then return Mail.handOver(recipient, receiving, letter) end
  redis.call("RPUSH", Mail.boxKey(recipient), cmsgpack.pack(letter))
  local watch = recipient.mailWatch and Steps.get(recipient, recipient.mailWatch)
  recipient.hasMail, recipient.mailWatch = true, nil
  Records.save(recipient)
  if watch then Outcomes.resolve(recipient, watch, {}) end
end

-- Gives a `receive` the client's oldest message. False if none waits.
function Mail.fromClient(agent, step)
  local seq, id = Steering.pop(agent)
  if seq then Outcomes.deliver(agent, step, seq, id) end
  return seq ~= nil
end

-- Sends the client's `message` to whoever has that instance's task now. Returns { id, to }, or a { status } that says why not.
function Mail.steer(agent, message)
  local owner = Agents.owner(agent)
  local isOpen = Ending.isLive(owner) and not owner.isDeaf or owner.ending and owner.ending.handoff
  if not isOpen then return { status = "too_late" } end
  if (Agents.task(agent).messages or 0) >= Steering.MOST_WAITING then return { status = "full" } end
  local refused = Log.refusal(agent.run, 1)
  if refused then return { status = "refused", message = refused.message } end
  local seq, _, receiving = Steering.add(owner, message), Lines.first(Mail.receivers(owner))
  if receiving and owner.state ~= "ended" then Mail.fromClient(owner, receiving) end
  return { id = tostring(seq), to = owner.id }
end

function Mail.endedError(recipient)
  return {
    code = "agent_ended",
    message = 'Agent "' .. recipient.id .. '" has ended (' .. recipient.stopReason .. "), so it cannot be reached.",
  }
end

-- For an ended instance: drops its mail, and fails those that await its reply.
function Deferred.work.bounce(run, index)
  local agent = Agents.get(run, index)
  if not agent then return true end
  redis.call("UNLINK", Mail.boxKey(agent))
  return Lines.drain(Mail.askers(agent), function(asker, step) Outcomes.refuse(asker, step, Mail.endedError(agent)) end)
end

return Mail
