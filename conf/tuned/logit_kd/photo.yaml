# @package model
# The width that validation chose on PubMed, which has about as few features.
hidden: 512
lr: 0.005
