name: eos
