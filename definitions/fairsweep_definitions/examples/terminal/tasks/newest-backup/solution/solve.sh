#!/bin/sh
sort backups.txt | tail -n 1 > newest.txt
