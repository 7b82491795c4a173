# Appendix B of arXiv:2511.22987. It takes hours on a CPU.
name: paper
joint: true
transforms: 4
hidden_units: 256
blocks: 3
bins: 4
learning_rate: 1.0e-4
anneal: false
max_epochs: 2000
patience: 250
threads: 2
