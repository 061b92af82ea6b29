-- Messages to many. One envelope is written, and each recipient gets a letter that points to it.
-- Subscriptions are the members `<topic's hash> <index>` of one sorted set.
local Outcomes = require("agent/outcomes")
local Batch = require("kernel/batch")
local Deferred = require("kernel/deferred")
local Records = require("kernel/records")
local Mail = require("peers/mail")
local Agents = require("run/agents")
local Kinds = require("run/kinds")
local Log = require("run/log")
local Runs = require("run/runs")
local Steps = require("run/steps")

local function topicsKey(run) return Runs.key(run, "topics") end

Kinds.subscribe = {
  ask = function(agent, step)
    redis.call("ZADD", topicsKey(agent.run), 0, redis.sha1hex(step.topic) .. " " .. agent.index)
    Outcomes.resolve(agent, step, {})
  end,
}

-- Without a topic it goes to every other live instance. It resolves with how many it reached.
Kinds.publish = {
  ask = function(agent, step)
    local refused = Log.refusal(agent.run, 1)
    if refused then return Outcomes.refuse(agent, step, refused) end
    step.letter = Mail.write(agent, step, step.topic and "@topic:" .. step.topic or "@all", { topic = step.topic })
    step.reached, step.agents = 0, Runs.get(agent.run).agents
    -- At once, as far as the batch allows, so that the sender's next message does not overtake it.
    if not Deferred.work.spread(agent.run, agent.index, step.number) then Deferred.add("spread", agent.run, agent.index, step.number) end
  end,
}

local function nextRecipient(run, step)
  if not step.topic then
    step.after = (step.after or -1) + 1
    return step.after < step.agents and Agents.get(run, step.after)
  end
  local topic = redis.sha1hex(step.topic)
  local from, to = "(" .. (step.after or topic), "(" .. topic .. "!"
  step.after = redis.call("ZRANGE", topicsKey(run), from, to, "BYLEX", "LIMIT", 0, 1)[1]
  return step.after and Agents.get(run, string.match(step.after, "%d+$"))
end

function Deferred.work.spread(run, index, number)
  local agent = Agents.get(run, index)
  local step = agent and Steps.get(agent, number)
  while step do
    Records.save(step)
    if not Batch.spend(1) then return false end
    local recipient = nextRecipient(run, step)
    if not recipient then
      Outcomes.resolve(agent, step, { value = step.reached })
      break
    end
    if recipient ~= agent and recipient.state ~= "ended" and Mail.mayReach(step, recipient) then
      Mail.post(recipient, step.letter)
      step.reached = step.reached + 1
    end
  end
  return true
end
