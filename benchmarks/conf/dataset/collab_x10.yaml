_target_: graphs.generated
links: 12000000
