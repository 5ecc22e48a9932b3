defaults: [gcn, _self_]
layer: gin
