numbers:
  small: 3
  million: 1000000
words:
  dropped: default
  kept: default
