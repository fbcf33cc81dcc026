-- Lease an offer and return its assignment, or nothing if the message is stale, a duplicate or early.

local offer, holder, plan = ARGV[1], unpack(cjson.decode(ARGV[2]))

if not epoch() then return false end
local leased_to = redis.call('HGET', key('leases'), offer)
if leased_to then
  -- The same claimant is asking again, because the first reply never reached it.
  return leased_to == holder and redis.call('HGET', key('offers'), offer)
end

local state = redis.call('HMGET', key('state'), 'halt', 'plan', 'most_leases')
if state[1] or state[2] ~= plan or redis.call('EXISTS', key('scheduler')) == 0 then return false end
-- A worker that has just joined must not take the run past `limits.concurrency`.
if redis.call('HLEN', key('leases')) >= (tonumber(state[3]) or math.huge) then return false end

local assignment = redis.call('HGET', key('offers'), offer)
if assignment then
  redis.call('HSET', key('leases'), offer, holder)
  redis.call('ZADD', key('expiry'), now + LEASE_S, offer)
end
return assignment
