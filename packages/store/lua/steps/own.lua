-- Steps that involve no other agent.
local Outcomes = require("agent/outcomes")
local Admission = require("budget/admission")
local Holds = require("budget/holds")
local Reserves = require("budget/reserves")
local Tree = require("budget/tree")
local Stops = require("calls/stops")
local Tries = require("calls/tries")
local Json = require("kernel/json")
local Records = require("kernel/records")
local Agents = require("run/agents")
local Kinds = require("run/kinds")
local Log = require("run/log")
local Runs = require("run/runs")
local Steps = require("run/steps")
local Waits = require("run/waits")

Kinds.charge = {
  ask = function(agent, step) Admission.request(agent, step) end,
  admit = function(agent, step)
    Holds.charge(agent, step)
    Outcomes.resolve(agent, step, {})
  end,
}

Kinds.sleep = {
  ask = function(agent, step)
    if Stops.refuses(agent, step) then return end
    Steps.setTimer(agent, step, step.ms)
    Waits.setExit(agent, step, true)
  end,
  onTimer = function(agent, step) Outcomes.resolve(agent, step, {}) end,
}

Kinds.now = {
  ask = function(agent, step) Outcomes.resolve(agent, step, { value = now }) end,
}

-- Records a value that the worker already has.
Kinds.value = {
  ask = function(agent, step) Outcomes.resolve(agent, step, { value = Json.raw(step.value) }) end,
}

Kinds.event = {
  ask = function(agent, step)
    local id = Log.event(agent, Json.raw(step.value))
    if step.ofCall then Tries.link(agent, step.ofCall, id) end
    Outcomes.resolve(agent, step, {})
  end,
}

Kinds.partial = {
  ask = function(agent, step)
    local task = Agents.task(agent)
    task.hasPartial = true
    Records.save(task)
    redis.call("HSET", Runs.key(agent.run), "partial:" .. task.index, step.value)
    Outcomes.resolve(agent, step, {})
  end,
}

Kinds.budget = {
  ask = function(agent, step)
    local balances = { limit = {}, spent = {}, estimated = {}, held = {}, remaining = {} }
    for _, dimension in ipairs(Tree.DIMENSIONS) do
      local limiting = Tree.limiting(agent, dimension)
      local node = limiting or Tree.node(agent.run, 0)
      balances.limit[dimension] = node.limit[dimension]
      balances.spent[dimension], balances.held[dimension] = node.spent[dimension], node.held[dimension]
      balances.estimated[dimension] = node.estimated and node.estimated[dimension]
      if limiting then balances.remaining[dimension] = Reserves.room(node, dimension, Agents.parent(agent)) end
    end
    Outcomes.resolve(agent, step, { value = balances })
  end,
}
