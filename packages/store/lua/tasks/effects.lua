--[[ A child's task may be done again: after it failed, after its work was refused, or because a model gave it twice.
  The new try must not repeat the effects of the old. So the tries of one task share a `scope`, the first one's index,
  and the nth operation with a certain tool and arguments is the same operation in each, whichever descendant makes it.
  The hash `effects` is kept until the run ends:
  again <parent> <task's hash>   the scope of a task that may be done again
  count <task> <call>            how many such operations this try has had, and `nth <task> <key>` which each one is
  key <scope> <call> <n>         that operation's idempotency key
  state <key>                    for an unsafe one: the step that has begun it, and then its outcome if that was good
]]
local Records = require("kernel/records")
local Agents = require("run/agents")
local Runs = require("run/runs")
local Steps = require("run/steps")

local Effects = {}

function Effects.key(run) return Runs.key(run, "effects") end

local function againField(task) return "again " .. task.parent .. " " .. task.taskHash end

-- Lets the next task that is like this one be a new try at it.
function Effects.offer(task)
  if not task.taskHash or task.isOffered then return end
  local parent = Agents.parent(task)
  local field = againField(task)
  local others = redis.call("HGET", Effects.key(task.run), field)
  redis.call("HSET", Effects.key(task.run), field, (task.scope or task.index) .. (others and " " .. others or ""))
  parent.mayRedo, task.isOffered = true, true
  Records.save(parent)
  Records.save(task)
end

-- For a child that has just been made. A model's task that is like an earlier one is always a new try at that.
function Effects.adopt(parent, child, step)
  child.taskHash = step.taskHash or step.hash
  local scopes = parent.mayRedo and redis.call("HGET", Effects.key(child.run), againField(child))
  local scope, others = string.match(scopes or "", "^(%d+) ?(.*)$")
  child.scope = tonumber(scope)
  if scope and others ~= "" then redis.call("HSET", Effects.key(child.run), againField(child), others) end
  if scope and others == "" then redis.call("HDEL", Effects.key(child.run), againField(child)) end
  if step.byModel then Effects.offer(child) end
end

local function operationOf(agent, step, own)
  local hash, call, fields, key = Effects.key(agent.run), step.capability.name .. " " .. step.hash, {}, nil
  while agent.parent do
    local task = Agents.task(agent)
    local nth = "nth " .. task.index .. " " .. own
    local number = redis.call("HGET", hash, nth) or redis.call("HINCRBY", hash, "count " .. task.index .. " " .. call, 1)
    redis.call("HSET", hash, nth, number)
    fields[#fields + 1] = "key " .. (task.scope or task.index) .. " " .. call .. " " .. number
    key, agent = key or redis.call("HGET", hash, fields[#fields]), Agents.parent(agent)
  end
  for _, field in ipairs(fields) do redis.call("HSETNX", hash, field, key or own) end
  return key or own
end

--[[ Finds the operation of a child's call that has an effect. `try.key` is the key that its worker made for it.
  Returns the outcome, as JSON, if an earlier try has made this unsafe call.
]]
function Effects.enter(agent, step, try)
  if not (try.key and agent.parent) then return nil end
  step.key = step.key or operationOf(agent, step, try.key)
  Records.save(step)
  local state = step.unsafe and redis.call("HGET", Effects.key(agent.run), "state " .. step.key)
  if not state or string.sub(state, 1, 1) == "{" then return state end
  if state ~= Steps.ref(agent, step) and not step.clearedAt then
    step.doubt = '"Another try at the same operation has begun, and has no outcome."'
  end
end

function Effects.begin(agent, step)
  if step.key and step.unsafe then redis.call("HSET", Effects.key(agent.run), "state " .. step.key, Steps.ref(agent, step)) end
end

-- `outcome` is JSON. A failure leaves the operation to whoever tries next, unless a person only gave up on it.
function Effects.finish(agent, step, outcome, isDecided)
  if not (step.key and step.unsafe) then return end
  local field = "state " .. step.key
  if string.sub(outcome, 1, 8) == '{"error"' then return isDecided or redis.call("HDEL", Effects.key(agent.run), field) end
  local fields = string.sub(outcome, 2, -2)
  redis.call("HSET", Effects.key(agent.run), field, '{"isRepeat":true' .. (fields ~= "" and "," or "") .. fields .. "}")
end

return Effects
