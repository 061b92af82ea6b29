-- Hands ended spans to a process that traces.
local Json = require("kernel/json")
local Transitions = require("kernel/transitions")
local Spans = require("run/spans")

-- Resend  loses the batch, so that none is emitted twice
function Transitions.takeSpans()
  return Json.raw("[" .. table.concat(redis.call("LPOP", Spans.key, 100) or {}, ",") .. "]")
end
