name: bns
