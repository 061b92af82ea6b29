-- What Redis says of itself.
local Server = {}

-- A host may refuse INFO in a script, which gives nil.
function Server.info(section, pattern)
  local info = redis.pcall("INFO", section)
  return type(info) == "string" and string.match(info, pattern) or nil
end

return Server
