_target_: graphs.generated
links: 40000
features: 0
