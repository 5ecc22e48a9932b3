# @package _global_
# Untrained message passing, Table 4 (AUC): the jobs of Table 1.
defaults: [table1]
