--[[ An instance: one agent in one run, known to scripts by its index there.
  state         due | running | waiting | parked | ended
  task          the first instance of its handoff chain, which keeps what the chain shares (see tasks.lua)
  node          the budget node that it draws on; spent, estimated and held are its own share of that
  steps, open   steps asked, and those of them with no outcome yet
  entries       the length of its journal
  told          while it is running: that length when its turn last heard of it (see Delivery.fence)
  format        the format in which that journal was begun; absent for format 1
  children      child tasks not yet closed; lastChild and each one's `sibling` list them all
  usage         what providers have reported of its model calls
  activeAt      when a worker last did anything for it
  unreported    tokens spent since its last envelope
]]
local Records = require("kernel/records")
local Runs = require("run/runs")

local Agents = {}

local fieldOf = memoized(function(index) return "agent:" .. index end)

function Agents.get(run, index)
  return index and Records.get(Runs.key(run), fieldOf(index))
end

Agents.ref = memoized(function(agent) return agent.run .. "." .. agent.index end)

-- Reads `<run>.<index>`, and gives the number that follows if there is one. Nothing for a run that is damaged.
function Agents.at(ref)
  local run, index, number = string.match(ref, "^(%w+)%.(%d+)%.?(%d*)$")
  local record = Runs.get(run)
  return record and not record.damaged and Agents.get(run, index) or nil, tonumber(number)
end

function Agents.named(run, id)
  return Agents.get(run, redis.call("HGET", Runs.key(run), "id:" .. id) or nil)
end

function Agents.parent(agent)
  return Agents.get(agent.run, agent.parent)
end

function Agents.task(agent)
  return Agents.get(agent.run, agent.task)
end

-- The instance that has, or last had, the duty to answer in this one's chain.
function Agents.owner(agent)
  local task = Agents.task(agent)
  return Agents.get(agent.run, task.owner) or task
end

local function freeId(run, role)
  if not Agents.named(run.id, role) then return role end
  return role .. "#" .. (redis.call("HINCRBY", Runs.key(run.id), "count:" .. role, 1) + 1)
end

function Agents.create(run, agent)
  agent.run, agent.index, agent.id = run.id, run.agents, agent.id or freeId(run, agent.role)
  agent.task = agent.task or agent.index
  agent.epoch = 0
  agent.steps, agent.open, agent.entries, agent.children = 0, 0, 0, 0
  agent.spent, agent.held, agent.unreported = {}, {}, 0
  run.agents, run.live = run.agents + 1, run.live + 1
  Records.save(run)
  redis.call("HSET", Runs.key(run.id), "id:" .. agent.id, agent.index)
  return Records.create(Runs.key(run.id), fieldOf(agent.index), agent)
end

function Agents.format(agent)
  return agent.format or agent.steps > 0 and 1 or FORMAT
end

-- Sets or clears the reason why an instance cannot be replayed.
function Agents.note(agent, note)
  if (agent.note == nil) ~= (note == nil) then Runs.count(agent, "parked", note and 1 or -1) end
  agent.note = note
  Records.save(agent)
end

return Agents
