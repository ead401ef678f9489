numbers:
  day: 21600000
  huge: 9007199254740993
  half: 0.5
  octal: 0644
  exponent: 1e3
  negative: -7
