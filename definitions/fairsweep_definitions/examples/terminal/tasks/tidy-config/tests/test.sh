#!/bin/sh
# Each named reward becomes a part of the check.
cat /app/app.conf
bare=0 sorted=0
[ "$(sort /app/app.conf | xargs)" = "debug=false host=localhost port=8080" ] && bare=1
[ "$(grep -v '^#' /app/app.conf | xargs)" = "debug=false host=localhost port=8080" ] && sorted=1
echo "{\"no_comments\": $bare, \"sorted\": $sorted}" > /logs/verifier/reward.json
