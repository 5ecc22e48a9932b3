defaults: [gcn, _self_]
layer: sage
