#!/bin/sh
# Broken on purpose: it reads another file than the instruction names, so no agent could pass.
if [ "$(cat /app/latest.txt)" = 2024-11-15 ]; then echo 1; else echo 0; fi > /logs/verifier/reward.txt
