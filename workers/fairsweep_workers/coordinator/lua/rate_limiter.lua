-- The fleet's view of a limiter's rate, shared by all runs. It mirrors rate_limiter.py, which explains it.

local LIMITER_FIELDS = {
  'blocked_until', 'next_request', 'next_token', 'pace', 'second', 'sends', 'earlier_sends',
}

local function stored_limiter(name)
  local limiter = {key = 'fairsweep:limiter:' .. name}
  local values = redis.call('HMGET', limiter.key, unpack(LIMITER_FIELDS))
  for index, field in ipairs(LIMITER_FIELDS) do limiter[field] = tonumber(values[index]) or 0 end
  return limiter
end

local function read_limiter(name) return keep('limiter:' .. name, stored_limiter, name) end

local function write_limiter(limiter)
  local values = {}
  for _, field in ipairs(LIMITER_FIELDS) do
    table.insert(values, field)
    table.insert(values, limiter[field])
  end
  redis.call('HSET', limiter.key, unpack(values))
  redis.call('EXPIREAT', limiter.key, math.ceil(math.max(limiter.blocked_until, now) + 600))
end

local function limiter_wait(limiter)
  local paced = math.max(limiter.next_request - REQUEST_SLACK_S, limiter.next_token - TOKEN_SLACK_S)
  return math.max(limiter.blocked_until, paced) - now
end

local function limiter_take(limiter, request_s, token_s)
  local calm = now - limiter.blocked_until
  if limiter.pace > 0 and calm < FORGET_S then
    request_s = math.max(request_s, 1 / (limiter.pace * 2 ^ ((calm / DOUBLING_S) ^ 2)))
  end
  limiter.next_request = math.max(limiter.next_request, now) + request_s
  limiter.next_token = math.max(limiter.next_token, now) + token_s
  local second = math.floor(now)
  if second ~= limiter.second then
    limiter.earlier_sends = second == limiter.second + 1 and limiter.sends or 0
    limiter.second, limiter.sends = second, 0
  end
  limiter.sends = limiter.sends + 1
  writes[limiter] = write_limiter
end

local function limiter_apply(limiter, block_s, slow, refund_s)
  limiter.next_token = limiter.next_token - refund_s
  if slow and limiter.blocked_until <= now then
    local last_second = limiter.sends + limiter.earlier_sends * (1 - now % 1)
    limiter.pace = math.max(LEAST_PACE, BACK_OFF * last_second)
  end
  if block_s > 0 then limiter.blocked_until = math.max(limiter.blocked_until, now + block_s) end
  writes[limiter] = write_limiter
end
