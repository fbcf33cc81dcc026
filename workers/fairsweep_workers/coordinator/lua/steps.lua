-- Run a worker's steps in order. ARGV holds, for each, its name and its two arguments.
-- A step that fails gives an error in its own place, and the rest still run.

local replies = {}
for at = 1, #ARGV, 3 do
  local has_worked, reply = pcall(steps[ARGV[at]], {ARGV[at + 1], ARGV[at + 2]})
  if not has_worked then
    reply = redis.error_reply(type(reply) == 'table' and reply.err or tostring(reply))
  end
  table.insert(replies, reply or false)
end
for value, write in pairs(writes) do write(value) end
return replies
