-- Renew a worker's leases, and tell it the epoch, how far the ledger has got, and if it is watched.

local current = epoch()
if current then
  for _, offer in ipairs(ARGV) do redis.call('ZADD', key('expiry'), 'XX', now + LEASE_S, offer) end
end
local committed = current and redis.call('HGET', key('state'), 'committed')
local scheduler = redis.call('EXISTS', key('scheduler')) == 1 and 'alive' or 'gone'
if redis.call('HEXISTS', key('state'), 'settled') == 1 then scheduler = 'settled' end
return {server() .. ':' .. (current or ''), committed or '0-0', scheduler}
