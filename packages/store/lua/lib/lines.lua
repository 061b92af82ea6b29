-- A line is a sorted set of waiting steps, first come first served. A step is in at most one, and keeps its ticket
-- when it moves to another. An empty line takes no key.

-- `name` may be users' text.
function Lines.key(run, purpose, name)
  return Runs.key(run, purpose .. ":" .. (type(name) == "string" and redis.sha1hex(name) or name))
end

function Lines.join(agent, step, key)
  step.ticket, step.line = step.ticket or redis.call("HINCRBY", prefix .. "meta", "tickets", 1), key
  Records.save(step)
  redis.call("ZADD", key, step.ticket, Steps.ref(agent, step))
  Waits.tangle(agent)
end

function Lines.leave(agent, step)
  redis.call("ZREM", step.line, Steps.ref(agent, step))
  step.line = nil
  Records.save(step)
end

-- The instance and step at the head. Its run is the one to blame if the chore that serves it throws.
function Lines.first(key)
  while true do
    local ref = redis.call("ZRANGE", key, 0, 0)[1]
    if not ref then return nil end
    local agent, number = Agents.at(ref)
    local step = agent and Steps.get(agent, number)
    Lines.served = step and agent.run
    if step then return agent, step end
    redis.call("ZREM", key, ref)
    Faults.dangling(ref)
  end
end

-- For a chore: takes steps from the head and passes them to `serve`. True once the line is empty.
function Lines.drain(key, serve)
  while Chores.spend(1) do
    local agent, step = Lines.first(key)
    if not agent then return true end
    Lines.leave(agent, step)
    serve(agent, step)
  end
end
