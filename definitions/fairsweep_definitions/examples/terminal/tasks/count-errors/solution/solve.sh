#!/bin/sh
awk '$2 == "ERROR" { n++ } END { print n }' /app/server.log > /app/count.txt
