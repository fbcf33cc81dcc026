-- Decide on one send: take a rate slot and reserve its money, or do neither.

local offer, id, amount, reservation, model, limiter_name = unpack(ARGV, 1, 6)
local request_s, token_s, behind = tonumber(ARGV[7]), tonumber(ARGV[8]), tonumber(ARGV[9])
local continuing, pledged = ARGV[10] == '1', ARGV[11] == '1'
amount = tonumber(amount)

if not epoch() or redis.call('HEXISTS', key('leases'), offer) == 0 then
  return {'refuse', 'lease', '0'}
end
if redis.call('HEXISTS', key('holds'), id) == 1 then return {'go', '', '0'} end

local halt, drain_until, used, granted, final, wanted = unpack(
  redis.call('HMGET', key('state'), 'halt', 'drain_until', 'used', 'granted', 'final', 'wanted')
)
if halt and not (continuing and now < tonumber(drain_until)) then return {'refuse', halt, '0'} end

local limiter = limiter_name ~= '' and read_limiter(limiter_name)
local wait = limiter and limiter_wait(limiter) or 0
if wait > 0 then
  redis.call('HSET', key('state'), 'throttled_until', now + wait, 'throttled_model', model)
  return {'wait', 'throttled', tostring(wait)}
end

if amount > 0 and used + amount > tonumber(granted) then
  local can_settle = redis.call('HLEN', key('holds'))
  -- Two tasks with pledges must not wait for each other's.
  if pledged then can_settle = can_settle - redis.call('SCARD', key('pledges')) end
  if final == '1' and can_settle == 0 then return {'refuse', 'budget', '0'} end
  if can_settle == 0 and redis.call('EXISTS', key('scheduler')) == 0 then
    return {'refuse', 'scheduler_gone', '0'}
  end
  redis.call('HSET', key('state'), 'wanted', math.max(tonumber(wanted), amount * (1 + behind)))
  return {'wait', 'budget', '0.02'}
end

if limiter then limiter_take(limiter, request_s, token_s) else redis.call('SADD', key('pledges'), id) end
redis.call('HSET', key('holds'), id, amount)
redis.call('HSET', key('stand_ins'), id, reservation)
add('used', amount)
add('held', amount)
return {'go', '', '0'}
