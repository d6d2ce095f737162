name: stored
policy: {approve: [red]}
