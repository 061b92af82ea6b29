--[[ A run's budget: a node for the run, and one for each child that was given a budget, under that child's index.
  limit        only in the dimensions that were carved; in the others a node draws on the nearest limit above it
  spent, held  by its whole subtree
  estimated    the part of `spent` that nobody confirmed; absent until there is any
  carved       what open nodes below it have been given and have not used
  Keeps        spent + held + carved <= limit + overrun
]]
local Batch = require("kernel/batch")
local Deferred = require("kernel/deferred")
local Records = require("kernel/records")
local Agents = require("run/agents")
local Runs = require("run/runs")
local Waits = require("run/waits")

local Tree = {}

Tree.DIMENSIONS = { "tokens", "usd", "toolCalls" }

local fieldOf = memoized(function(index) return "node:" .. index end)

function Tree.node(run, index)
  return index and Records.get(Runs.key(run), fieldOf(index))
end

local function parentOf(node)
  return node.parent and assert(Tree.node(node.run, node.parent), "a budget is missing")
end

-- The node whose limit binds `agent` in this dimension, if any does.
function Tree.limiting(agent, dimension)
  local node = Tree.node(agent.run, agent.node)
  -- It would otherwise pass for a budget with no limit.
  assert(node or not agent.node, "a budget is missing")
  while node and not node.limit[dimension] do node = parentOf(node) end
  return node
end

local function unused(node, dimension)
  if node.closed then return 0 end
  local left = node.limit[dimension] - (node.spent[dimension] or 0) - (node.held[dimension] or 0)
  -- After an overrun, `left` no longer covers what the node has promised to its own children.
  return math.max(left, node.carved[dimension] or 0)
end

-- Has the steps that wait for room in this node look again.
function Tree.review(node, dimension)
  if node.waiting[dimension] then Deferred.add("serve", node.run, node.index, dimension) end
end

-- Applies a change of { spent, estimated, held, overrun, carved } to a node and all above it.
function Tree.shift(node, dimension, change)
  local carved = change.carved or 0
  while node do
    local before = node.limit[dimension] and unused(node, dimension)
    add(node.spent, dimension, change.spent or 0)
    add(node.held, dimension, change.held or 0)
    add(node.overrun, dimension, change.overrun or 0)
    if change.estimated then
      node.estimated = node.estimated or {}
      add(node.estimated, dimension, change.estimated)
    end
    if before then
      add(node.carved, dimension, carved)
      carved = unused(node, dimension) - before
      Tree.review(node, dimension)
    end
    add(node, "revision", 1)
    Records.save(node)
    node = parentOf(node)
  end
end

-- The set of the open nodes that were carved from `node`.
local function carvesKey(node, dimension)
  return Runs.key(node.run, "carves:" .. node.index .. ":" .. dimension)
end

local function listCarve(command, node, dimension)
  local source = Tree.limiting({ run = node.run, node = node.parent }, dimension)
  if source then redis.call(command, carvesKey(source, dimension), node.index) end
end

function Tree.carve(agent, limit)
  local node = Records.create(Runs.key(agent.run), fieldOf(agent.index), {
    run = agent.run, index = agent.index, parent = agent.node,
    limit = limit, spent = {}, held = {}, carved = {}, overrun = {}, waiting = {},
  })
  agent.node, agent.carved = agent.index, true
  for dimension, amount in pairs(limit) do
    Tree.shift(parentOf(node), dimension, { carved = amount })
    listCarve("SADD", node, dimension)
  end
end

function Tree.close(node)
  for dimension in pairs(node.limit) do
    Tree.shift(parentOf(node), dimension, { carved = -unused(node, dimension) })
    listCarve("SREM", node, dimension)
  end
  node.closed = true
  Records.save(node)
end

-- The instances whose ending would return a carve to `node`. Nothing while one is at work, or it has a hold.
function Tree.carvers(node, dimension)
  local key, owners = carvesKey(node, dimension), {}
  if node.held[dimension] then return nil end
  if redis.call("SCARD", key) > Batch.ITEMS then return Waits.ANYONE end
  for position, index in ipairs(redis.call("SMEMBERS", key)) do
    local owner = Agents.owner(Agents.get(node.run, index))
    if not owner.blocked then return nil end
    owners[position] = owner.index
  end
  table.sort(owners)
  return owners[1] and owners
end

function Tree.view(node)
  return {
    index = node.index, parent = node.parent, closed = node.closed, revision = node.revision,
    limit = node.limit, spent = node.spent, estimated = node.estimated, held = node.held, carved = node.carved, overrun = node.overrun,
  }
end

return Tree
