# @package model
# The authors' released settings.
layers: 3
