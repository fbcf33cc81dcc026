-- Append a batch of events to the stream, and do what they imply. ARGV[2] lists those effects.

-- Before the stream is made anew: the end of the epoch is what has its lost events sent again.
if redis.call('EXISTS', key('events')) == 0 then void_epoch() end
local current = epoch()
local effects = {}

local function first_time(name) return redis.call('SET', key('seen:' .. name), 1, 'NX', 'EX', 600) end

function effects.settle(id, charge, of_epoch, unreserved, model, report)
  if tostring(of_epoch) ~= current then return end
  local held = drop_hold(id) or redis.call('HGET', key('orphans'), id)
  redis.call('HDEL', key('orphans'), id)
  if held then
    add('used', charge - held)
    if report then
      local entry = entry_of(model)
      apply_report(entry.health, report)
      health_changed(entry)
    end
  elseif unreserved and first_time(id) then
    add('used', charge)
  end
end

function effects.halt(cause, of_epoch)
  if tostring(of_epoch) == current then
    redis.call('HSET', key('state'), 'halt', cause, 'drain_until', 0)
  end
end

function effects.pace(paced)
  if first_time('pace:' .. paced.send) then
    limiter_apply(read_limiter(paced.limiter), paced.block_s, paced.slow, paced.refund_s)
  end
end

function effects.account(sender)
  redis.call('HDEL', key('senders'), sender)
  redis.call('ZREM', key('expiry'), sender)
end

effects.finish = end_lease

for _, effect in ipairs(cjson.decode(ARGV[2])) do effects[effect[1]](unpack(effect, 2)) end

local entry = redis.call('XADD', key('events'), '*', 'events', ARGV[1])
if redis.call('EXISTS', key('scheduler')) == 0 then
  redis.call('EXPIRE', key('events'), KEEP_S)
end
return {server() .. ':' .. (current or ''), entry}
