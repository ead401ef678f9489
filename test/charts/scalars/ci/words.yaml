words:
  dropped: null
  new: null
  switch: on
  quoted: "007"
  date: 2026-01-02
---
words:
  second: document
