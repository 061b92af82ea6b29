-- Pub/sub only makes things sooner. Whoever listens also polls.
local Channels = {}

local notified = {}

-- Tells listeners to look now, once for each script.
function Channels.notify(channel)
  if notified[channel] then return end
  notified[channel] = true
  redis.call("PUBLISH", channel, "")
end

return Channels
