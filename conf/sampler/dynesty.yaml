# arXiv:2511.22987 uses 4096 live points.
name: dynesty
nlive: 4096
options:
  sample: acceptance-walk
  naccept: 60
  dlogz: 0.1
