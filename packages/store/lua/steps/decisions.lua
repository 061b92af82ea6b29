-- Verdicts and acceptance checks, and the fleet's standing that is learned from them.
local Outcomes = require("agent/outcomes")
local Json = require("kernel/json")
local Stats = require("kernel/stats")
local Agents = require("run/agents")
local Kinds = require("run/kinds")
local Log = require("run/log")
local Effects = require("tasks/effects")

local CASES_KEPT = 1000

-- Resolves with its own envelope. `lesson` is a labelled case; each topic keeps its latest.
-- `ruling` is a verdict's rung and outcome. With `refuses`, the recipient's work was not accepted.
Kinds.decision = {
  ask = function(agent, step)
    local refused = Log.refusal(agent.run, 1)
    if refused then return Outcomes.refuse(agent, step, refused) end
    if step.refuses then Effects.offer(Agents.task(Agents.named(agent.run, step.recipient))) end
    if step.ruling then Stats.add(1, "verdicts", step.ruling) end
    if step.lesson then
      redis.call("LPUSH", prefix .. "cases:" .. step.topic, step.lesson)
      redis.call("LTRIM", prefix .. "cases:" .. step.topic, 0, CASES_KEPT - 1)
      redis.call("HINCRBY", prefix .. "standing", "cases", 1)
    end
    Outcomes.deliver(agent, step, Log.envelope(agent.run, agent, {
      name = step.number, recipient = step.recipient or agent.id, kind = "decision",
      refs = step.refs, payload = Json.raw(step.value),
    }))
  end,
}

Kinds.standing = {
  ask = function(agent, step)
    Outcomes.resolve(agent, step, { value = Json.raw(redis.call("HGET", prefix .. "standing", "json") or nil) })
  end,
}
