items: [red]
kept: false
