defaults: [sgcn, _self_]
operator: sage
