# @package model
# The paper's setting.
layers: 3
