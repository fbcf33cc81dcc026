-- Of the offers in ARGV, take back those that no worker holds. Return all that were taken back.
-- Asking twice gives the same answer: a withdrawn offer is remembered for a while.

redis.call('DEL', key('queue'))
local withdrawn = {}
for _, offer in ipairs(ARGV) do
  local unclaimed = redis.call('HEXISTS', key('leases'), offer) == 0
  if unclaimed and redis.call('HDEL', key('offers'), offer) == 1 then
    redis.call('SADD', key('withdrawn'), offer)
  end
  if redis.call('SISMEMBER', key('withdrawn'), offer) == 1 then table.insert(withdrawn, offer) end
end
redis.call('EXPIRE', key('withdrawn'), 600)
return withdrawn
