-- Reading, writing and watching the blackboard.

Kinds.read = {
  ask = function(agent, step) Steps.resolve(agent, step, { value = Board.read(agent.run, step.key) }) end,
}

-- Resolves with one batch of the entries after version `after`, and the newest version.
Kinds.history = {
  ask = function(agent, step)
    local entries, bytes, newest = {}, 0, Board.head(agent.run, step.key).version
    for version = step.after + 1, math.min(newest, step.after + BATCH_ITEMS) do
      if bytes >= BATCH_BYTES / 4 then break end
      local entry = Board.entry(agent.run, step.key, version)
      entries[#entries + 1], bytes = Json.raw(entry), bytes + #entry
    end
    Steps.resolve(agent, step, { value = { entries = Json.list(entries), newest = newest } })
  end,
}

local function refuseFact(agent, step, head)
  redis.call("RPUSH", Runs.key(agent.run, "conflicts"), Json.encode({
    key = step.key, value = Json.raw(step.value), writer = agent.id, at = now,
    expectedVersion = step.expectedVersion, version = head.version, winner = head.writer,
  }))
  Steps.resolve(agent, step, { value = { ok = false, version = head.version, current = Board.read(agent.run, step.key).entry } })
end

-- A fact is written only over `expectedVersion`. `unlock` is the step of a lock to give up if it is.
Kinds.write = {
  ask = function(agent, step)
    local refused = Board.refusal(agent.run, step.key, step.as)
    if refused then return Steps.refuse(agent, step, refused) end
    local head = Board.head(agent.run, step.key)
    if step.as == "fact" and head.version ~= step.expectedVersion then return refuseFact(agent, step, head) end
    Steps.resolve(agent, step, { value = { ok = true, version = Board.write(agent, step.key, step.as, step.value) } })
    local lock = step.unlock and Steps.get(agent, step.unlock)
    if lock then Steps.close(agent, lock) end
  end,
}

Kinds.watch = {
  ask = function(agent, step)
    local version = Board.head(agent.run, step.key).version
    if version > (step.afterVersion or version) then return Kinds.read.ask(agent, step) end
    Board.watch(agent, step, step.afterVersion or version)
    if step.timeoutMs then Steps.setTimer(agent, step, step.timeoutMs) end
  end,
  ring = function(agent, step) Steps.timeOut(agent, step, 'a change to "' .. step.key .. '"') end,
  waitsOn = Waits.onAnyone,
}
