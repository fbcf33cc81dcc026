-- Renew a worker's leases, and tell it the epoch and how far the ledger has got.

local current = epoch()
if current then
  for _, offer in ipairs(ARGV) do redis.call('ZADD', key('expiry'), 'XX', now + LEASE_S, offer) end
end
local committed = current and redis.call('HGET', key('state'), 'committed')
return {server() .. ':' .. (current or ''), committed or '0-0'}
