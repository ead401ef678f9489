items: [red, green]
kept: true
