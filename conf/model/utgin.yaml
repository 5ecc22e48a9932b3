defaults: [utgcn, _self_]
operator: gin
layers: 1
