--[[ The kinds of step, by name. The files in steps/ fill it. Each kind has those of these functions that it needs:
  ask(agent, step)               it has just been asked
  admit(agent, step, hasWaited)  the budget has room for `step.need`
  onTimer(agent, step)           its timer is up
  decide(agent, step, decision)  a person has answered its question
  waitsOn(agent, step)           its edges in the wait-for graph (see wait-graph.lua)
  close(agent, step)             it is over, with an outcome or because its instance ended
]]
local Kinds = {}

registry("Kinds", Kinds)

return Kinds
