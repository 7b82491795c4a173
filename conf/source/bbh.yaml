name: bbh
