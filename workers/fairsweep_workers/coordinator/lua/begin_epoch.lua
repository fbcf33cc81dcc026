-- Start an epoch with no allowance and no leases. The stream stays, for the scheduler to drain.

local holder, number, run, launch, plan = unpack(ARGV)

local names = {
  'state', 'offers', 'leases', 'expiry', 'holds', 'stand_ins', 'cost_holds', 'orphans', 'models', 'senders',
}
for _, name in ipairs(names) do redis.call('DEL', key(name)) end
redis.call(
  'HSET', key('state'), 'holder', holder, 'epoch', number, 'server', server(),
  'granted', 0, 'final', 0, 'used', 0, 'held', 0, 'wanted', 0
)
-- A stream exists even when it is empty, so from now on its absence shows a loss.
if redis.call('EXISTS', key('events')) == 0 then
  redis.call('XADD', key('events'), 'MAXLEN', 0, '*', 'events', '[]')
end
-- Redis may have restarted again since the take-over.
announce(run, launch, plan)
return server()
