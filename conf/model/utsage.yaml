defaults: [utgcn, _self_]
operator: sage
