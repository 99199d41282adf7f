repo:
  namespace: missive
