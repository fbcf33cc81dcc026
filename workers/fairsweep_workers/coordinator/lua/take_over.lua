-- Take the scheduler's lease. If the ledger's epoch lives on here, return its running tasks.
-- A holder from the same place is dead, or the run's folder would not have been ours to lock.

local place, open_epoch, run, launch, plan = unpack(ARGV)

local holder = redis.call('GET', key('scheduler'))
if holder and string.sub(holder, 1, #place) ~= place then return {'taken'} end
redis.call('SET', key('scheduler'), place .. launch, 'EX', SCHEDULER_LEASE_S)
redis.call('HSET', key('state'), 'holder', place .. launch)
redis.call('HDEL', key('state'), 'error', 'settled')
announce(run, launch, plan)
redis.call('DEL', key('queue'))

if epoch() ~= open_epoch then
  void_epoch()
  return {'new', server()}
end

redis.call('HDEL', key('state'), 'halt', 'drain_until', 'request')
-- Whether a model is still down is for this launch to find out.
redis.call('DEL', key('models'))
redis.call('HSET', key('state'), 'final', 0)
local reply = {'adopted', server()}
for _, offer in ipairs(redis.call('HKEYS', key('offers'))) do
  if redis.call('HEXISTS', key('leases'), offer) == 1 then
    table.insert(reply, redis.call('HGET', key('offers'), offer))
  else
    redis.call('HDEL', key('offers'), offer)
  end
end
return reply
