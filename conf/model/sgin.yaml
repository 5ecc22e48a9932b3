defaults: [sgcn, _self_]
operator: gin
