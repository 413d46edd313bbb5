"""Stands in for a user's backup script."""

import sys

from stage import begin

if begin(sys.argv[1], "backup", sys.argv[2:]):
    sys.exit("the backup disk is full")
