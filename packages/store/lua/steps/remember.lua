-- Adds a message to the run's thread.
local Outcomes = require("agent/outcomes")
local Artifacts = require("run/artifacts")
local Kinds = require("run/kinds")
local Runs = require("run/runs")
local Threads = require("run/threads")

-- `files` are the keys of the artifacts that the message names.
Kinds.remember = {
  ask = function(agent, step)
    Threads.add(agent, step.value)
    for _, key in ipairs(step.files or {}) do Artifacts.keepFor(Runs.get(agent.run).thread, key) end
    Outcomes.resolve(agent, step, {})
  end,
}
