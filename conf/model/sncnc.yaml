defaults: [ncnc, _self_]
operator: gcn
