defaults: [production]
