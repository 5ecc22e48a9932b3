defaults: [gcn, _self_]
layer: graphconv
