local Delivery = require("agent/delivery")
local Outcomes = require("agent/outcomes")
local Pauses = require("agent/pauses")
local Steering = require("agent/steering")
local Holds = require("budget/holds")
local Closing = require("calls/closing")
local Rates = require("calls/rates")
local Text = require("calls/text")
local Tries = require("calls/tries")
local Json = require("kernel/json")
local Records = require("kernel/records")
local Transitions = require("kernel/transitions")
local Agents = require("run/agents")
local Leftovers = require("run/leftovers")
local Log = require("run/log")
local Steps = require("run/steps")
local Trail = require("run/trail")
local Call = require("steps/call")
local Effects = require("tasks/effects")

--[[ Reports on one try of a call. Not fenced: what has happened has happened, whoever saw it.
  Args    ref, epoch, from (the journal entries that the worker has), step, call
          cost, usage  absent if unknown; the try is then booked at its hold
          estimated    the part of `cost` that is only a bound
          unsent       the try was never made
          isRunning    the call was given up on, and may yet report what it cost
          outcome      JSON; absent if the try was interrupted, which leaves the step open
          doubt        JSON: why an unsafe try has no outcome
          question     { details, resultSchema }, both JSON: what to ask a person about such a try
          event        JSON, published if the outcome counts
          text         JSON: all that a model said, likewise
          gist         a hash of a model's reply
          outcomeGist  a hash of a sealed outcome
          isFinal      that reply is the answer of a model that listens (see steering.lua)
          leftover     what the instance now has under way outside (see leftovers.lua)
          outputLimit  a model's, if its hold lowered it
          health       ok | failed, for the breaker
          pause        { ms }: the provider has asked for a pause
  Reply   { position } of the outcome in the journal, if it counts and the caller still has the turn; else {}
  Resend  safe: a hold settles once, and the first outcome wins
]]
function Transitions.settle(args)
  local agent = Agents.at(args.ref)
  if not agent then return {} end
  local hasTurn, step = Delivery.fence(args) ~= nil, Steps.get(agent, args.step)
  local counts = step and args.outcome and agent.state ~= "ended"

  if step and step.call == args.call and args.unsent then
    Call.retract(agent, step)
  elseif step and step.call == args.call then
    if args.pause then Rates.pause(step.capability.name, args.pause.ms) end
    Call.conclude(agent, step, args)
    -- Its next turn would ask, but a paused instance gets none, and whoever paused it needs to know what was cut off.
    if args.question and agent.state ~= "ended" and Pauses.over(agent) then Call.askIfInDoubt(agent, step, args.question) end
  elseif not Closing.report(agent, args) then
    if Holds.correct(agent, args, counts) then Tries.amend(agent, { call = args.call, isConfirmed = true }) end
    if counts then
      -- A later try may have been streaming.
      Text.finish(agent, step)
      Text.finish(agent, step, args.text)
    end
  end
  if args.outputLimit then Tries.amend(agent, { call = args.call, outputLimit = args.outputLimit }) end
  if args.leftover then Leftovers.note(agent, args.leftover, counts) end
  if not counts then return {} end

  if agent.losses then Delivery.acquit(agent) end
  if args.event then Log.event(agent, Json.raw(args.event)) end
  if step.capability and step.capability.kind == "tool" and args.health == "ok" then
    Trail.note(agent, "tool " .. step.capability.name .. " " .. step.hash .. " " .. (args.outcomeGist or args.outcome))
  end
  Effects.finish(agent, step, args.outcome)
  if args.gist then Trail.noteReply(agent, args.gist) end
  local messages = args.isFinal and Steering.lastCall(agent)
  if messages then
    -- The caller has only the outcome that it sent, and must read this one.
    Outcomes.resolve(agent, step, Json.raw('{"messages":' .. Json.encode(messages) .. "," .. string.sub(args.outcome, 2)))
    Tries.finish(agent, step, args)
    Delivery.caller = nil
    return {}
  end
  Outcomes.resolve(agent, step, Json.raw(args.outcome))
  Tries.finish(agent, step, args)
  local position = agent.entries - 1
  if hasTurn and agent.told == position then
    agent.told = agent.entries
    Records.save(agent)
  end
  -- What this settle frees may admit another of the caller's steps, and the reply would not tell it so.
  Delivery.caller = nil
  return { position = hasTurn and position or nil }
end
