-- Decide on one send: take a rate slot and reserve its money, or do neither. It mirrors local.py.

-- The terms come as one JSON list, since each argument costs the client dearly.
local reservation = ARGV[1]
local offer, id, amount, model, limiter_name, sender, request_s, token_s, behind, margin,
  is_probe, peek, continuing, has_cost_hold, deferrable = unpack(cjson.decode(ARGV[2]))

local entry = entry_of(model)
local function decide(action, cause, seconds, room)
  return {action, cause or '', seconds and tostring(seconds) or '0', keep('now', tostring, now), text_of(entry), room}
end

local function wait_for_scheduler(cause, seconds)
  if redis.call('EXISTS', key('scheduler')) == 0 then return decide('refuse', 'scheduler_gone') end
  return decide('wait', cause, seconds)
end

if not epoch() or redis.call('HEXISTS', key('leases'), offer) == 0 then
  return decide('refuse', 'lease')
end
if redis.call('HEXISTS', key('holds'), id) == 1 then return decide('go') end

local halt, drain_until, used, granted, final, wanted, committed, deferred = unpack(redis.call(
  'HMGET', key('state'),
  'halt', 'drain_until', 'used', 'granted', 'final', 'wanted', 'committed', 'deferred'
))
if halt and not (continuing and now < tonumber(drain_until)) then return decide('refuse', halt) end

-- A worker sends nothing until the ledger names it, so the ledger knows whom to hear from.
local function is_committed(position)
  local time, number = string.match(position, '(%d+)-(%d+)')
  local last_time, last_number = string.match(committed or '0-0', '(%d+)-(%d+)')
  if time == last_time then return tonumber(number) <= tonumber(last_number) end
  return tonumber(time) < tonumber(last_time)
end

keep('renewed:' .. sender, redis.call, 'ZADD', key('expiry'), now + LEASE_S, sender)
local joined = redis.call('HGET', key('senders'), sender)
if joined ~= 'committed' then
  if not joined then
    local event = cjson.encode({{kind = 'joined', epoch = tonumber(epoch()), sender = sender}})
    joined = redis.call('XADD', key('events'), '*', 'events', event)
    redis.call('HSET', key('senders'), sender, joined)
  end
  if not is_committed(joined) then return wait_for_scheduler('joining', 0.01) end
  redis.call('HSET', key('senders'), sender, 'committed')
end

if peek then return decide('go') end
if deferrable and string.find(deferred or '', ' ' .. offer .. ' ', 1, true) then
  return wait_for_scheduler('deferred', 0.1)
end

local limiter = limiter_name ~= '' and read_limiter(limiter_name)
if limiter then
  local wait = limiter_wait(limiter)
  if wait > 0 then
    redis.call('HSET', key('state'), 'throttled_until', now + wait, 'throttled_model', model)
    return decide('wait', 'throttled', wait)
  end
  local health = entry.health
  if not is_probe then
    local probe = take_probe(health, id)
    if probe then
      health_changed(entry)
      return decide('probe', probe)
    end
    local cause = hold_cause(health)
    if cause then return decide('wait', cause, 0.1) end
  end
  if health.margin > margin then return decide('reprice') end
end

if amount > 0 and used + amount > tonumber(granted) then
  local can_settle = redis.call('HLEN', key('holds'))
  -- Two tasks with cost holds must not wait for each other's.
  if has_cost_hold then can_settle = can_settle - redis.call('SCARD', key('cost_holds')) end
  if final == '1' and can_settle == 0 then
    return decide('refuse', 'budget', 0, math.max(granted - used, 0))
  end
  redis.call('HSET', key('state'), 'wanted', math.max(tonumber(wanted), amount * (1 + behind)))
  if can_settle == 0 then return wait_for_scheduler('budget', 0.02) end
  return decide('wait', 'budget', 0.02)
end

if limiter then limiter_take(limiter, request_s, token_s) else redis.call('SADD', key('cost_holds'), id) end
redis.call('HSET', key('holds'), id, amount)
redis.call('HSET', key('stand_ins'), id, reservation)
add('used', amount)
add('held', amount)
return decide('go')
