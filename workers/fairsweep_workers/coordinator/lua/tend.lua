-- The scheduler's heartbeat: publish what it has committed, void expired leases, read the gauges.

local holder, number, granted, final, committed, deferred, most_leases, halt, drain_s = unpack(ARGV)

local function is_whole()
  local holds = redis.call('HLEN', key('holds'))
  local expiring = redis.call('HLEN', key('leases')) + redis.call('HLEN', key('senders'))
  return redis.call('EXISTS', key('plan'), key('events')) == 2
    and expiring == redis.call('ZCARD', key('expiry'))
    and holds == redis.call('HLEN', key('stand_ins'))
    and (holds > 0 or redis.call('HGET', key('state'), 'held') == '0')
end

if epoch() ~= number then return {'new_epoch'} end
if redis.call('HGET', key('state'), 'holder') ~= holder then return {'taken'} end
local met = redis.call('HGET', key('state'), 'error')
if met then return redis.error_reply('ERR on a worker: ' .. met) end
if not is_whole() then return {'new_epoch'} end
if redis.call('EXISTS', key('scheduler')) == 0 then
  -- If the scheduler could not reach Redis to renew its lease, perhaps no worker could either.
  for _, offer in ipairs(redis.call('ZRANGE', key('expiry'), 0, -1)) do
    redis.call('ZADD', key('expiry'), now + LEASE_S, offer)
  end
end
redis.call('SET', key('scheduler'), holder, 'EX', SCHEDULER_LEASE_S)
redis.call(
  'HSET', key('state'),
  'granted', granted, 'final', final, 'committed', committed, 'deferred', deferred,
  'most_leases', most_leases
)
redis.call('XTRIM', key('events'), 'MINID', committed)
if halt ~= '' then
  redis.call('HSETNX', key('state'), 'halt', halt)
  local earlier = tonumber(redis.call('HGET', key('state'), 'drain_until')) or math.huge
  redis.call('HSET', key('state'), 'drain_until', math.min(earlier, now + drain_s))
end

local expired, silent_senders, events = {}, {}, {}
for _, name in ipairs(redis.call('ZRANGE', key('expiry'), '-inf', now, 'BYSCORE')) do
  local lease = redis.call('HGET', key('leases'), name)
  if lease then expired[name] = string.match(lease, '^[^|]*') else table.insert(silent_senders, name) end
end
if next(expired) or next(silent_senders) then
  for _, id in ipairs(redis.call('HKEYS', key('holds'))) do
    if expired[string.match(id, '^[^.]*')] then
      table.insert(events, redis.call('HGET', key('stand_ins'), id))
      redis.call('HSET', key('orphans'), id, drop_hold(id))
    end
  end
  for offer, task in pairs(expired) do
    table.insert(events, cjson.encode({kind = 'released', task = task, offer = offer, cause = 'lost'}))
    end_lease(offer)
  end
  -- A sender outlasts its leases, so each of its sends now has a receipt of some kind.
  for _, sender in ipairs(silent_senders) do
    table.insert(events, cjson.encode({kind = 'accounted', epoch = tonumber(number), sender = sender}))
    redis.call('HDEL', key('senders'), sender)
    redis.call('ZREM', key('expiry'), sender)
  end
  redis.call('XADD', key('events'), '*', 'events', '[' .. table.concat(events, ',') .. ']')
end

local state = redis.call(
  'HMGET', key('state'),
  'used', 'held', 'wanted', 'halt', 'request', 'throttled_until', 'throttled_model'
)
redis.call('HSET', key('state'), 'wanted', 0)
return {
  'ok', tostring(now), redis.call('LLEN', key('queue')), redis.call('HLEN', key('leases')),
  redis.call('HGETALL', key('models')), unpack(state),
}
