-- The program's entry points, by name. The files in transitions/ fill it, and protocol.ts types each one.
local Transitions = {}

registry("Transitions", Transitions)

return Transitions
