# @package _global_
# Untrained message passing, Figure 3: run times. They come with the jobs of Table 1, and with those of Table 10.
defaults: [table1]
