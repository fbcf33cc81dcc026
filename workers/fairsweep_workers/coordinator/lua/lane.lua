-- The fleet's view of a lane's rate, shared by all runs. It mirrors pacing.py, which explains it.

local LANE_FIELDS = {
  'blocked_until', 'next_request', 'next_token', 'pace', 'second', 'sends', 'earlier_sends',
}

local function read_lane(name)
  local lane = {key = 'fairsweep:lane:' .. name}
  local values = redis.call('HMGET', lane.key, unpack(LANE_FIELDS))
  for index, field in ipairs(LANE_FIELDS) do lane[field] = tonumber(values[index]) or 0 end
  return lane
end

local function write_lane(lane)
  local values = {}
  for _, field in ipairs(LANE_FIELDS) do
    table.insert(values, field)
    table.insert(values, lane[field])
  end
  redis.call('HSET', lane.key, unpack(values))
  redis.call('EXPIREAT', lane.key, math.ceil(math.max(lane.blocked_until, now) + 600))
end

local function lane_wait(lane)
  local paced = math.max(lane.next_request - REQUEST_SLACK_S, lane.next_token - TOKEN_SLACK_S)
  return math.max(lane.blocked_until, paced) - now
end

local function lane_take(lane, request_s, token_s)
  local calm = now - lane.blocked_until
  if lane.pace > 0 and calm < FORGET_S then
    request_s = math.max(request_s, 1 / (lane.pace * 2 ^ ((calm / DOUBLING_S) ^ 2)))
  end
  lane.next_request = math.max(lane.next_request, now) + request_s
  lane.next_token = math.max(lane.next_token, now) + token_s
  local second = math.floor(now)
  if second ~= lane.second then
    lane.earlier_sends = second == lane.second + 1 and lane.sends or 0
    lane.second, lane.sends = second, 0
  end
  lane.sends = lane.sends + 1
  write_lane(lane)
end

local function lane_hear(lane, block_s, slow, refund_s)
  lane.next_token = lane.next_token - refund_s
  if slow and lane.blocked_until <= now then
    local last_second = lane.sends + lane.earlier_sends * (1 - now % 1)
    lane.pace = math.max(LEAST_PACE, BACK_OFF * last_second)
  end
  if block_s > 0 then lane.blocked_until = math.max(lane.blocked_until, now + block_s) end
  write_lane(lane)
end
