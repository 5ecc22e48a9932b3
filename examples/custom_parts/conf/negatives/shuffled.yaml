_target_: my_parts.ShuffledEnds
share: 0.5
