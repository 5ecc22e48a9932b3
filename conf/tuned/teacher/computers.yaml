# @package model
# The authors' released settings.
lr: 0.001
