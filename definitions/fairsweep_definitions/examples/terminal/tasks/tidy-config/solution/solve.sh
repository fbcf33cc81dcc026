#!/bin/sh
grep -v "^#" app.conf | sort > tidy.conf && mv tidy.conf app.conf
