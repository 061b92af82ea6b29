-- Resolves with a person's decision, or with a refusal when it expires.
Kinds.approval = {
  ask = function(agent, step)
    local refused = Json.raw(step.refusal) or Log.refusal(agent.run, 1)
    if refused then return Steps.refuse(agent, step, refused) end
    Approvals.open(agent, step, step.question)
    step.question = nil
  end,
  decide = function(agent, step, decision)
    Steps.resolve(agent, step, { value = Json.raw(decision.decision), pin = Json.raw(step.pin) })
  end,
  ring = function(agent, step) Steps.resolve(agent, step, { value = Json.raw(Approvals.expire(agent, step)) }) end,
}
