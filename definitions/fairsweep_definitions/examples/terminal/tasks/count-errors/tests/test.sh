#!/bin/sh
found=$(cat /app/count.txt)
echo "count.txt holds: $found"
if [ "$found" = 2 ]; then echo 1; else echo 0; fi > /logs/verifier/reward.txt
