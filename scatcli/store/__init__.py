"""Files that survive kills, full disks and concurrent writers, with no locks."""
